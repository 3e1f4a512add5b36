// One clip plays at a time, and playing a donation's sample is recorded, since its approval needs that.
document.addEventListener("play", async ({ target }) => {
  for (const other of document.querySelectorAll("audio")) if (other !== target) other.pause();
  const sample = target.closest("[data-heard]");
  if (sample && (await fetch(sample.dataset.heard, { method: "POST" })).ok) {
    delete sample.dataset.heard;
    document.querySelector("button[value=approve]").disabled = false;
    document.getElementById("must-hear")?.remove();
  }
}, true);
