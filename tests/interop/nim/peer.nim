## The Nim interop peer, for tests only. It follows the harness contract: the handshake straight
## on TCP, then one greeting each way.

import std/[cmdline, net, strutils]
from std/posix import POLLIN, TPollfd, poll
import frame, handshake, identity, libcrypto, symmetric

const
  Loopback = "127.0.0.1"
  Greeting = "hello from Nim"
  MaxGreetingLen = 1024
  AcceptTimeoutMs = 120_000
  CloseWaitMs = 5000

proc printable(text: string): string = text.escape(prefix = "", suffix = "")

proc becomesReadable(socket: Socket; timeoutMs: cint): bool =
  var request = TPollfd(fd: socket.getFd.cint, events: POLLIN)
  poll(addr request, 1, timeoutMs) > 0

proc sendGreeting(socket: Socket; session: var Session) =
  socket.writeFrame(session.sending.encrypt(Greeting & "\n"))
  echo "SENT ", Greeting

proc receiveGreeting(socket: Socket; session: var Session) =
  var received = ""
  for _ in 1 .. MaxGreetingLen: # Bounds a run of empty frames too.
    received.add session.receiving.decrypt("a transport frame", socket.readFrame)
    let newline = received.find('\n')
    if newline in 0 ..< MaxGreetingLen:
      echo "RECV ", received[0 ..< newline].printable
      return
    if received.len >= MaxGreetingLen:
      break
  raise newException(ValueError, "no newline in the first 1024 bytes of the greeting")

proc listen(port: Port; identity: Key) =
  let server = newSocket()
  defer: server.close
  server.setSockOpt(OptReuseAddr, true)
  server.bindAddr(port, Loopback)
  server.listen
  echo "READY ", port
  if not server.becomesReadable(AcceptTimeoutMs):
    raise newException(IOError, "nobody dialed")
  var socket: Socket
  server.accept(socket)
  defer: socket.close

  var session = socket.respond(identity)
  echo "PEER ", session.remote.peerId
  socket.sendGreeting(session)
  socket.receiveGreeting(session)

proc dial(port: Port; identity: Key) =
  let socket = net.dial(Loopback, port)
  defer: socket.close

  var session = socket.initiate(identity)
  echo "PEER ", session.remote.peerId
  socket.receiveGreeting(session)
  socket.sendGreeting(session)
  discard socket.becomesReadable(CloseWaitMs)

proc parsePort(text: string): Port =
  if text.len notin 1 .. 5 or not text.allCharsInSet(Digits) or text.parseInt notin 1 .. 0xffff:
    raise newException(ValueError, "the port must be from 1 to 65535, not " & text)
  Port(text.parseInt)

proc main() =
  let arguments = commandLineParams()
  if arguments.len != 2 or arguments[0] notin ["listen", "dial"]:
    raise newException(ValueError, "usage: peer listen|dial PORT")
  let port = parsePort(arguments[1])
  let identity = generateKey(ed25519)
  echo "LOCAL ", identity.peerId
  if arguments[0] == "listen": listen(port, identity) else: dial(port, identity)
  echo "INTEROP_OK"

try:
  main()
except CatchableError as error:
  stderr.writeLine "ERROR ", error.msg.printable
  quit QuitFailure
