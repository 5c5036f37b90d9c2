## The XXhfs pattern.

import std/net
import cursor, frame, identity, libcrypto, symmetric

const
  SuiteName = "Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256"
  DhLen = 32
  KemKeyLen = 1184
  KemCiphertextLen = 1088

type
  Session* = object
    remote*: Key
    sending*, receiving*: CipherState
  Party = object
    state: SymmetricState
    ephemeral: Key
    remoteEphemeral: string

proc initParty(): Party =
  Party(state: initSymmetricState(SuiteName), ephemeral: generateKey(x25519))

proc writeEphemeral(party: var Party): string =
  result = party.ephemeral.publicBytes
  party.state.mixHash(result)

proc readEphemeral(party: var Party; message: var Cursor) =
  party.remoteEphemeral = message.take(DhLen)
  party.state.mixHash(party.remoteEphemeral)

proc writeIdentity(party: var Party; identity: Key): string =
  ## `s`, its DH with the remote ephemeral key, and the payload.
  let staticKey = generateKey(x25519)
  result = party.state.encryptAndHash(staticKey.publicBytes)
  party.state.mixKey(diffieHellman(staticKey, party.remoteEphemeral))
  result.add party.state.encryptAndHash(identity.signPayload(staticKey.publicBytes))

proc readIdentity(party: var Party; message: var Cursor): Key =
  let staticKey = party.state.decryptAndHash(message.name, message.take(DhLen + TagLen))
  party.state.mixKey(diffieHellman(party.ephemeral, staticKey))
  verifyPayload(party.state.decryptAndHash(message.name, message.unread), staticKey)

proc initiate*(socket: Socket; identity: Key): Session =
  var party = initParty()
  let kemKey = generateKey(mlKem768)

  var a = party.writeEphemeral
  a.add party.state.encryptAndHash(kemKey.publicBytes)
  a.add party.state.encryptAndHash("")
  socket.writeFrame(a)

  var b = Cursor(name: "message B", unread: socket.readFrame)
  party.readEphemeral(b)
  party.state.mixKey(diffieHellman(party.ephemeral, party.remoteEphemeral))
  let ciphertext = party.state.decryptAndHash(b.name, b.take(KemCiphertextLen + TagLen))
  party.state.mixKey(kemKey.decapsulate(ciphertext))
  let remote = party.readIdentity(b)

  socket.writeFrame(party.writeIdentity(identity))
  let (first, second) = party.state.split
  Session(remote: remote, sending: first, receiving: second)

proc respond*(socket: Socket; identity: Key): Session =
  var party = initParty()

  var a = Cursor(name: "message A", unread: socket.readFrame)
  party.readEphemeral(a)
  let kemKey = importPublicKey(mlKem768, party.state.decryptAndHash(a.name, a.take(KemKeyLen)))
  discard party.state.decryptAndHash(a.name, a.unread)

  var b = party.writeEphemeral
  party.state.mixKey(diffieHellman(party.ephemeral, party.remoteEphemeral))
  let (ciphertext, secret) = kemKey.encapsulate
  b.add party.state.encryptAndHash(ciphertext)
  party.state.mixKey(secret)
  b.add party.writeIdentity(identity)
  socket.writeFrame(b)

  var c = Cursor(name: "message C", unread: socket.readFrame)
  let remote = party.readIdentity(c)
  let (first, second) = party.state.split
  Session(remote: remote, sending: second, receiving: first)
