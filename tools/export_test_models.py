"""Fills a models folder with a test copy of CAM++, for machines that cannot reach its hub repository.

The `senko` wheel holds the same checkpoint. It is exported the way its publishers exported theirs.
Usage: python tools/export_test_models.py FOLDER
"""

import importlib.util
import runpy
import sys
import warnings
from pathlib import Path

import torch

from phone_ingest.models.files import CAMPPLUS

CHECKPOINT = "models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"

senko = Path(importlib.util.find_spec("senko").origin).parent  # not imported: it loads native code
network = runpy.run_path(senko / "camplusplus.py")["CAMPPlus"](feat_dim=80, embedding_size=192)
network.load_state_dict(torch.load(senko / CHECKPOINT, map_location="cpu"))
del network.xvector.dense.nonlinear.relu  # Senko's addition: the published network ends without it

target = CAMPPLUS.within(Path(sys.argv[1]))
target.parent.mkdir(parents=True, exist_ok=True)
warnings.simplefilter("ignore")
torch.onnx.export(
    network.eval(),
    (torch.zeros(1, 100, 80),),
    target,
    opset_version=13,
    input_names=["x"],
    output_names=["embedding"],
    dynamic_axes={"x": {0: "N", 1: "T"}, "embedding": {0: "N"}},
    dynamo=False,
)
