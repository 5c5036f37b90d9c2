## The libp2p handshake payload and peer ids, for Ed25519 identities.

import std/[algorithm, strutils, tables]
import cursor, libcrypto

const
  StaticKeyPrefix = "noise-libp2p-static-key:"
  IdentityKeyField = 1
  IdentitySigField = 2
  # The protobuf PublicKey up to its key bytes: type Ed25519, 32 bytes of data.
  Ed25519Header = "\x08\x01\x12\x20"
  Base58Digits = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"

proc encoded(identity: Key): string = Ed25519Header & identity.publicBytes

proc peerId*(identity: Key): string =
  ## The identity multihash of the key, in base 58.
  let key = identity.encoded
  var digits: seq[int]
  for octet in char(key.len) & key:
    var carry = octet.int
    for digit in digits.mitems:
      carry += digit shl 8
      digit = carry mod 58
      carry = carry div 58
    while carry > 0:
      digits.add carry mod 58
      carry = carry div 58
  result = $Base58Digits[0] # The multihash code, a leading zero byte.
  for digit in digits.reversed:
    result.add Base58Digits[digit]

proc shortField(number: int; value: string): string =
  doAssert value.len < 0x80, "the length must fit one varint byte"
  char(number shl 3 or 2) & char(value.len) & value

proc takeVarint(input: var Cursor): uint64 =
  result = 0
  for shift in countup(0, 63, 7):
    let octet = input.take(1)[0].uint64
    result = result or ((octet and 0x7f) shl shift)
    if octet < 0x80:
      return
  raise newException(ValueError, input.name & " has an overlong varint")

proc lengthDelimitedFields(message: string): Table[uint64, string] =
  result = initTable[uint64, string]()
  var input = Cursor(name: "the payload", unread: message)
  while input.unread.len > 0:
    let tag = input.takeVarint
    case tag and 7
    of 0: discard input.takeVarint
    of 1: discard input.take(8)
    of 2: result[tag shr 3] = input.take(min(input.takeVarint, message.len.uint64).int)
    of 5: discard input.take(4)
    else: raise newException(ValueError, "the payload has an unknown wire type")

proc signPayload*(identity: Key; staticKey: string): string =
  shortField(IdentityKeyField, identity.encoded) &
      shortField(IdentitySigField, identity.sign(StaticKeyPrefix & staticKey))

proc verifyPayload*(payload, staticKey: string): Key =
  ## Returns the identity that vouches for `staticKey`.
  let fields = lengthDelimitedFields(payload)
  let key = fields.getOrDefault(IdentityKeyField)
  if not key.startsWith(Ed25519Header):
    raise newException(ValueError, "identity_key is not an Ed25519 key")
  result = importPublicKey(ed25519, key[Ed25519Header.len .. ^1])
  if not result.verifies(StaticKeyPrefix & staticKey, fields.getOrDefault(IdentitySigField)):
    raise newException(ValueError, "identity_sig is not valid")
