"""Any stock pyannote.audio pipeline, in place of the built-in diarizer."""

from collections.abc import Iterable

from phone_ingest.audio.pcm import Pcm
from phone_ingest.errors import ModelUnavailable, PhoneError, one_line
from phone_ingest.models.device import TORCH_EXTRA, Device
from phone_ingest.records import Turn
from phone_ingest.speech.speakers import Diarization
from phone_ingest.timeline import RATE, Span, samples

OVERRUN = samples(0.5)


class StockDiarizer:
    def __init__(self, pipeline: str, device: Device) -> None:
        """`pipeline` is a name on the hub, read with the user's token, or a folder or a YAML file."""
        try:
            import torch
            from pyannote.audio import Pipeline
        except ImportError as error:
            raise PhoneError(f'diarizer = "pyannote" needs {error.name}: {TORCH_EXTRA}') from error
        try:
            self._pipeline = Pipeline.from_pretrained(pipeline).to(torch.device(device))
        except Exception as error:  # the hub's, YAML's or the pipeline's own
            raise ModelUnavailable(
                f"cannot load the pyannote pipeline {pipeline}: if it is gated, accept its terms on the hub "
                f"and set HF_TOKEN ({one_line(error)[:200]})"
            ) from error

    def __call__(self, pcm: Pcm, threads: int) -> Diarization:
        import torch

        torch.set_num_threads(threads)
        waveform = torch.from_numpy(pcm.levelled([Span(0, pcm.num_samples)]))
        output = self._pipeline({"waveform": waveform, "sample_rate": RATE})
        # Pipelines from version 4 on wrap the annotation.
        tracks = getattr(output, "speaker_diarization", output).itertracks(yield_label=True)
        return Diarization(checked_turns(((s.start, s.end, label) for s, _, label in tracks), pcm.num_samples))


def checked_turns(tracks: Iterable[tuple[float, float, str]], num_samples: int) -> list[Turn]:
    """Turns in samples. One may end a frame after the audio does; much later means another timeline."""
    voices: dict[str, int] = {}
    turns = []
    for start_s, end_s, label in sorted(tracks):
        start, end = max(0, samples(start_s)), samples(end_s)
        if end > num_samples + OVERRUN:
            raise PhoneError(f"the pipeline ends a turn at {end_s:.2f} s, in {num_samples / RATE:.2f} s of audio")
        if start < min(end, num_samples):
            turns.append(Turn(start, min(end, num_samples), voices.setdefault(label, len(voices))))
    return turns
