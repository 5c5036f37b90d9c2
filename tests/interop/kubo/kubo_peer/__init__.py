"""go-libp2p, through the RPC API of a Kubo daemon. It needs only the standard library."""
