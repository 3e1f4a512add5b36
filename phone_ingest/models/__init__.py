"""The neural networks: where their weights come from, and how they run on each device."""

import os

# These libraries read their switches on import, and are imported only through this package.
os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1", "PYANNOTE_METRICS_ENABLED": "0"}
