## The big-endian u16 length that goes before every message.

import std/net

const ReadTimeoutMs = 120_000

proc readExactly(socket: Socket; length: int): string =
  result = if length == 0: "" else: socket.recv(length, ReadTimeoutMs)
  if result.len < length:
    raise newException(IOError, "the connection closed early")

proc readFrame*(socket: Socket): string =
  let prefix = socket.readExactly(2)
  socket.readExactly(prefix[0].int shl 8 or prefix[1].int)

proc writeFrame*(socket: Socket; body: string) =
  # Without SafeDisconn, the default flag, a lost connection is an error.
  socket.send(char(body.len shr 8) & char(body.len and 0xff) & body, flags = {})
