"""Adds to `.env` whichever secrets it lacks. One that is there is never changed."""

import base64
import os
import secrets
import sys
from pathlib import Path

PASSWORDS = "ADMIN_PASSWORD", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "JWT_SECRET", "API_SECRET"
S3_KEYS = (f"{who}_{part}" for who in ("PIPELINE", "TRAINERS", "CONSORTIUM") for part in ("KEY_ID", "SECRET"))

wanted = {name: secrets.token_hex(20) for name in (*PASSWORDS, *S3_KEYS)} | {
    "FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
    "PHONE_UID": os.getuid() or int(os.environ.get("SUDO_UID", 0)) or 1000,
    "COMPOSE_PROFILES": "cpu",
}
path = Path(sys.argv[1] if sys.argv[1:] else ".env")
path.touch(0o600)
lines = path.read_text().splitlines()
present = {line.partition("=")[0] for line in lines}
lines += [f"{name}={value}" for name, value in wanted.items() if name not in present]
path.write_text("\n".join([*lines, ""]))
