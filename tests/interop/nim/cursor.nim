## Received bytes, consumed from the front.

type Cursor* = object
  name*: string
  unread*: string

proc take*(cursor: var Cursor; length: int): string =
  if length > cursor.unread.len:
    raise newException(ValueError, cursor.name & " is too short")
  result = cursor.unread[0 ..< length]
  cursor.unread = cursor.unread[length .. ^1]
