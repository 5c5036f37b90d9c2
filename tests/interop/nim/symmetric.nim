## Noise §5.1 and §5.2, for ChaChaPoly and SHA-256.

import libcrypto

type
  CipherState* = object
    key: string
    counter: uint64
  SymmetricState* = object
    hash, chainingKey: string
    cipher: CipherState

proc nextNonce(cipher: var CipherState): string =
  result = "\0\0\0\0"
  for position in 0 ..< 8:
    result.add char((cipher.counter shr (8 * position)) and 0xff)
  inc cipher.counter

proc encrypt*(cipher: var CipherState; plaintext: string; associated = ""): string =
  seal(cipher.key, cipher.nextNonce, associated, plaintext)

proc decrypt*(cipher: var CipherState; what, ciphertext: string; associated = ""): string =
  unseal(cipher.key, cipher.nextNonce, associated, ciphertext, what)

proc mixHash*(state: var SymmetricState; data: string) =
  state.hash = sha256(state.hash & data)

proc initSymmetricState*(suiteName: static string): SymmetricState =
  static: doAssert suiteName.len > HashLen, "a shorter name is padded, not hashed"
  let hash = sha256(suiteName)
  result = SymmetricState(hash: hash, chainingKey: hash)
  result.mixHash("") # An empty prologue is hashed too.

proc derivePair(state: SymmetricState; secret: string): (string, string) =
  let output = hkdf(state.chainingKey, secret, 2 * HashLen)
  (output[0 ..< HashLen], output[HashLen .. ^1])

proc mixKey*(state: var SymmetricState; secret: string) =
  let (chainingKey, key) = state.derivePair(secret)
  state.chainingKey = chainingKey
  state.cipher = CipherState(key: key)

proc hasKey(state: SymmetricState): bool = state.cipher.key.len > 0

proc encryptAndHash*(state: var SymmetricState; plaintext: string): string =
  result = if state.hasKey: state.cipher.encrypt(plaintext, state.hash) else: plaintext
  state.mixHash(result)

proc decryptAndHash*(state: var SymmetricState; what, received: string): string =
  result = if state.hasKey: state.cipher.decrypt(what, received, state.hash) else: received
  state.mixHash(received)

proc split*(state: SymmetricState): (CipherState, CipherState) =
  let (first, second) = state.derivePair("")
  (CipherState(key: first), CipherState(key: second))
