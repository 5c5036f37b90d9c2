## The primitives, all from OpenSSL 3.5 or later. Byte strings are `string`s.

{.passl: "-lcrypto".}

const
  TagLen* = 16
  HashLen* = 32

type
  CryptoError* = object of CatchableError
  Algorithm* = enum
    ed25519 = "ED25519"
    x25519 = "X25519"
    mlKem768 = "ML-KEM-768"
  Key* = distinct pointer
    ## Never freed: the process makes a handful of keys and exits.

{.push importc, cdecl, header: "<openssl/evp.h>".}
proc EVP_PKEY_Q_keygen(library, query: pointer; name: cstring): pointer
proc EVP_PKEY_new_raw_public_key_ex(library: pointer; name: cstring; query, key: pointer;
    keyLen: csize_t): pointer
proc EVP_PKEY_get_raw_public_key(key: Key; output, outputLen: pointer): cint
proc EVP_PKEY_CTX_new_from_pkey(library: pointer; key: Key; query: pointer): pointer
proc EVP_PKEY_CTX_new_from_name(library: pointer; name: cstring; query: pointer): pointer
proc EVP_PKEY_CTX_free(context: pointer)
proc EVP_PKEY_derive_init(context: pointer): cint
proc EVP_PKEY_derive_set_peer(context: pointer; peer: Key): cint
proc EVP_PKEY_derive(context, output, outputLen: pointer): cint
proc EVP_PKEY_encapsulate_init(context, params: pointer): cint
proc EVP_PKEY_encapsulate(context, ciphertext, ciphertextLen, secret, secretLen: pointer): cint
proc EVP_PKEY_decapsulate_init(context, params: pointer): cint
proc EVP_PKEY_decapsulate(context, secret, secretLen, ciphertext: pointer;
    ciphertextLen: csize_t): cint
proc EVP_MD_CTX_new(): pointer
proc EVP_MD_CTX_free(context: pointer)
proc EVP_DigestSignInit(context, keyContext, digest, engine: pointer; key: Key): cint
proc EVP_DigestSign(context, signature, signatureLen, data: pointer; dataLen: csize_t): cint
proc EVP_DigestVerifyInit(context, keyContext, digest, engine: pointer; key: Key): cint
proc EVP_DigestVerify(context, signature: pointer; signatureLen: csize_t; data: pointer;
    dataLen: csize_t): cint
proc EVP_sha256(): pointer
proc EVP_Digest(data: pointer; dataLen: csize_t; output, outputLen, digest, engine: pointer): cint
proc EVP_chacha20_poly1305(): pointer
proc EVP_CIPHER_CTX_new(): pointer
proc EVP_CIPHER_CTX_free(context: pointer)
proc EVP_CIPHER_CTX_ctrl(context: pointer; command, argument: cint; data: pointer): cint
proc EVP_CipherInit(context, cipher, key, nonce: pointer; encrypt: cint): cint
proc EVP_CipherUpdate(context, output, outputLen, input: pointer; inputLen: cint): cint
proc EVP_CipherFinal(context, output, outputLen: pointer): cint
let EVP_CTRL_AEAD_GET_TAG: cint
let EVP_CTRL_AEAD_SET_TAG: cint
{.pop.}

{.push importc, cdecl, header: "<openssl/kdf.h>".}
proc EVP_PKEY_CTX_set_hkdf_md(context, digest: pointer): cint
proc EVP_PKEY_CTX_set1_hkdf_salt(context, salt: pointer; saltLen: cint): cint
proc EVP_PKEY_CTX_set1_hkdf_key(context, key: pointer; keyLen: cint): cint
{.pop.}

proc check(status: cint; operation: string) =
  if status <= 0:
    raise newException(CryptoError, operation & " failed in OpenSSL")

proc checked(made: pointer; operation: string): pointer =
  check(cint(made != nil), operation)
  made

template bytes(data: string): pointer = cast[pointer](data.cstring)

proc generateKey*(algorithm: Algorithm): Key =
  Key(EVP_PKEY_Q_keygen(nil, nil, cstring($algorithm)).checked($algorithm & " key generation"))

proc importPublicKey*(algorithm: Algorithm; raw: string): Key =
  let key = EVP_PKEY_new_raw_public_key_ex(nil, cstring($algorithm), nil, raw.bytes,
      raw.len.csize_t)
  Key(key.checked($algorithm & " key import"))

proc publicBytes*(key: Key): string =
  var length: csize_t
  EVP_PKEY_get_raw_public_key(key, nil, addr length).check("key export")
  result = newString(length)
  EVP_PKEY_get_raw_public_key(key, result.bytes, addr length).check("key export")

proc newContext(key: Key): pointer =
  EVP_PKEY_CTX_new_from_pkey(nil, key, nil).checked("making a key context")

proc derive(context: pointer; length: int; operation: string): string =
  var length = length.csize_t
  result = newString(length)
  EVP_PKEY_derive(context, result.bytes, addr length).check(operation)

proc diffieHellman*(local: Key; remote: string): string =
  let context = newContext(local)
  defer: EVP_PKEY_CTX_free(context)
  EVP_PKEY_derive_init(context).check("X25519")
  EVP_PKEY_derive_set_peer(context, importPublicKey(x25519, remote)).check("X25519")
  context.derive(32, "X25519")

proc encapsulate*(key: Key): tuple[ciphertext, secret: string] =
  let context = newContext(key)
  defer: EVP_PKEY_CTX_free(context)
  var ciphertextLen, secretLen: csize_t
  EVP_PKEY_encapsulate_init(context, nil).check("encapsulation")
  EVP_PKEY_encapsulate(context, nil, addr ciphertextLen, nil, addr secretLen).check("encapsulation")
  result = (newString(ciphertextLen), newString(secretLen))
  EVP_PKEY_encapsulate(context, result.ciphertext.bytes, addr ciphertextLen, result.secret.bytes,
      addr secretLen).check("encapsulation")

proc decapsulate*(key: Key; ciphertext: string): string =
  let context = newContext(key)
  defer: EVP_PKEY_CTX_free(context)
  var length: csize_t = 32
  result = newString(length)
  EVP_PKEY_decapsulate_init(context, nil).check("decapsulation")
  EVP_PKEY_decapsulate(context, result.bytes, addr length, ciphertext.bytes,
      ciphertext.len.csize_t).check("decapsulation")

proc sign*(key: Key; data: string): string =
  let context = EVP_MD_CTX_new().checked("signing")
  defer: EVP_MD_CTX_free(context)
  var length: csize_t = 64
  result = newString(length)
  EVP_DigestSignInit(context, nil, nil, nil, key).check("signing")
  EVP_DigestSign(context, result.bytes, addr length, data.bytes, data.len.csize_t).check("signing")

proc verifies*(key: Key; data, signature: string): bool =
  let context = EVP_MD_CTX_new().checked("verification")
  defer: EVP_MD_CTX_free(context)
  EVP_DigestVerifyInit(context, nil, nil, nil, key).check("verification")
  EVP_DigestVerify(context, signature.bytes, signature.len.csize_t, data.bytes,
      data.len.csize_t) == 1

proc sha256*(data: string): string =
  result = newString(HashLen)
  EVP_Digest(data.bytes, data.len.csize_t, result.bytes, nil, EVP_sha256(), nil).check("SHA-256")

proc hkdf*(salt, secret: string; length: int): string =
  let context = EVP_PKEY_CTX_new_from_name(nil, "HKDF", nil).checked("HKDF")
  defer: EVP_PKEY_CTX_free(context)
  EVP_PKEY_derive_init(context).check("HKDF")
  EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()).check("HKDF")
  EVP_PKEY_CTX_set1_hkdf_salt(context, salt.bytes, salt.len.cint).check("HKDF")
  EVP_PKEY_CTX_set1_hkdf_key(context, secret.bytes, secret.len.cint).check("HKDF")
  context.derive(length, "HKDF")

proc runAead(context: pointer; key, nonce, associated, input: string; encrypt: bool): string =
  ## Everything but the tag.
  var written: cint
  result = newString(input.len)
  EVP_CipherInit(context, EVP_chacha20_poly1305(), key.bytes, nonce.bytes, encrypt.cint).check("AEAD")
  EVP_CipherUpdate(context, nil, addr written, associated.bytes, associated.len.cint).check("AEAD")
  EVP_CipherUpdate(context, result.bytes, addr written, input.bytes, input.len.cint).check("AEAD")

proc finishAead(context: pointer): cint =
  var written: cint
  EVP_CipherFinal(context, nil, addr written)

proc seal*(key, nonce, associated, plaintext: string): string =
  let context = EVP_CIPHER_CTX_new().checked("AEAD")
  defer: EVP_CIPHER_CTX_free(context)
  let ciphertext = context.runAead(key, nonce, associated, plaintext, encrypt = true)
  var tag = newString(TagLen)
  context.finishAead.check("AEAD")
  EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TagLen, tag.bytes).check("AEAD")
  ciphertext & tag

proc unseal*(key, nonce, associated, sealed, what: string): string =
  if sealed.len < TagLen:
    raise newException(CryptoError, what & " is too short")
  let context = EVP_CIPHER_CTX_new().checked("AEAD")
  defer: EVP_CIPHER_CTX_free(context)
  result = context.runAead(key, nonce, associated, sealed[0 ..< ^TagLen], encrypt = false)
  let tag = sealed[^TagLen .. ^1]
  EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TagLen, tag.bytes).check("AEAD")
  if context.finishAead <= 0:
    raise newException(CryptoError, what & " failed authentication")
