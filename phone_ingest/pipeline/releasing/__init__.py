"""From the clips that may be released to shards and manifests, and back out of them."""
