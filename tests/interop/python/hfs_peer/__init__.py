"""The Python interop peer: the hybrid handshake for py-libp2p, on kyber-py. For tests only."""
