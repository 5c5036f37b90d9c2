//! Noise §5.3 for one pattern. The classical protocol leaves out `e1` and `ekem1`.
//!
//! ```text
//! A  -> e, e1                 write_a            read_a
//! B  <- e, ee, ekem1, s, es   AwaitingB::read_b  SendingB::write_b
//! C  -> s, se                 SendingC::write_c  AwaitingC::read_c
//! ```
//!
//! Each step consumes its state, so a step out of turn, or after an error, does not compile.
//! Keys have their Noise names: `e` and `s` are ours, `re` and `rs` the peer's.

use super::{Protocol, cipher::CipherState, message::Message, symmetric::SymmetricState};
use crate::crypto::{
    Backend, DH_LEN, DhKeypair, DhPublicKey, Entropy, Error, Secret, TAG_LEN,
    hash::Hash,
    kem::{KEM_CIPHERTEXT_LEN, KEM_KEY_LEN, KemKeypair, KemPublicKey},
};

/// The least that ends messages B and C: a static key, its tag, and the tag of the payload.
const STATIC_AND_PAYLOAD_LEN: usize = DH_LEN + TAG_LEN + TAG_LEN;

/// What the peer says of itself in message B or C. Noise has proved that the peer holds
/// `static_key`. Checking the payload then proves which identity that key belongs to.
pub(crate) struct Claim<'a> {
    pub(crate) static_key: DhPublicKey,
    pub(crate) payload: &'a [u8],
    /// The handshake hash that the payload was encrypted under.
    pub(crate) payload_hash: Hash,
}

/// A finished handshake.
pub(crate) struct Session<B: Backend> {
    pub(crate) send: CipherState<B>,
    pub(crate) receive: CipherState<B>,
    pub(crate) hash: Hash,
}

impl<B: Backend> Session<B> {
    fn new(hash: Hash, send: Secret, receive: Secret) -> Result<Self, Error> {
        Ok(Self {
            send: CipherState::new(&send)?,
            receive: CipherState::new(&receive)?,
            hash,
        })
    }
}

// The initiator.

pub(crate) struct AwaitingB<B: Backend> {
    state: SymmetricState<B>,
    e: B::DhKeypair,
    e1: Option<KemKeypair>,
}

pub(crate) struct SendingC<B: Backend> {
    state: SymmetricState<B>,
    re: DhPublicKey,
}

pub(crate) fn write_a<B: Backend>(
    protocol: Protocol,
    prologue: &[u8],
    entropy: &mut impl Entropy,
    payload: &[u8],
    out: &mut Vec<u8>,
) -> Result<AwaitingB<B>, Error> {
    let mut state = SymmetricState::new(protocol, prologue);
    let e = B::DhKeypair::generate(entropy)?;
    let e1 = match protocol {
        Protocol::Hybrid => Some(KemKeypair::generate(entropy)?),
        Protocol::Classical => None,
    };

    // There is no key yet, so all of message A is hashed and sent in the clear.
    state.encrypt_and_hash(e.public(), out)?; // e
    if let Some(e1) = &e1 {
        state.encrypt_and_hash(&e1.public(), out)?; // e1
    }
    state.encrypt_and_hash(payload, out)?;
    Ok(AwaitingB { state, e, e1 })
}

impl<B: Backend> AwaitingB<B> {
    pub(crate) fn read_b(self, bytes: &mut [u8]) -> Result<(SendingC<B>, Claim<'_>), Error> {
        let Self { mut state, e, e1 } = self;
        let ekem1_len = match e1 {
            Some(_) => KEM_CIPHERTEXT_LEN + TAG_LEN,
            None => 0,
        };
        let mut message = Message::new(bytes, DH_LEN + ekem1_len + STATIC_AND_PAYLOAD_LEN)?;

        let re = *message.field(&mut state)?; // e
        state.mix_key(&e.agree(&re)?)?; // ee
        if let Some(e1) = e1 {
            // A wrong ciphertext is rejected implicitly: it shows as a bad tag on `s`.
            let ciphertext = message.field(&mut state)?; // ekem1
            state.mix_key(&e1.decapsulate(ciphertext))?;
        }
        let rs = *message.field(&mut state)?; // s
        state.mix_key(&e.agree(&rs)?)?; // es
        let claim = read_claim(rs, message, &mut state)?;
        Ok((SendingC { state, re }, claim))
    }
}

impl<B: Backend> SendingC<B> {
    /// `payload` is given the handshake hash that its result will be encrypted under.
    pub(crate) fn write_c(
        self,
        s: &B::DhKeypair,
        payload: impl FnOnce(&Hash) -> Result<Vec<u8>, Error>,
        out: &mut Vec<u8>,
    ) -> Result<Session<B>, Error> {
        let Self { mut state, re } = self;

        state.encrypt_and_hash(s.public(), out)?; // s
        state.mix_key(&s.agree(&re)?)?; // se
        state.encrypt_and_hash(&payload(&state.hash())?, out)?;

        let hash = state.hash();
        let (send, receive) = state.split()?;
        Session::new(hash, send, receive)
    }
}

// The responder.

pub(crate) struct SendingB<B: Backend> {
    state: SymmetricState<B>,
    re: DhPublicKey,
    re1: Option<KemPublicKey>,
}

pub(crate) struct AwaitingC<B: Backend> {
    state: SymmetricState<B>,
    e: B::DhKeypair,
}

/// A payload in message A is neither secret nor authentic. It is hashed and ignored.
pub(crate) fn read_a<B: Backend>(
    protocol: Protocol,
    prologue: &[u8],
    bytes: &mut [u8],
) -> Result<SendingB<B>, Error> {
    let e1_len = match protocol {
        Protocol::Hybrid => KEM_KEY_LEN,
        Protocol::Classical => 0,
    };
    let mut message = Message::new(bytes, DH_LEN + e1_len)?;
    let mut state = SymmetricState::new(protocol, prologue);

    let re = *message.field(&mut state)?; // e
    let re1 = match protocol {
        Protocol::Hybrid => Some(KemPublicKey::parse(message.field(&mut state)?)?), // e1
        Protocol::Classical => None,
    };
    message.payload(&mut state)?;
    Ok(SendingB { state, re, re1 })
}

impl<B: Backend> SendingB<B> {
    /// `payload` is given the handshake hash that its result will be encrypted under.
    pub(crate) fn write_b(
        self,
        s: &B::DhKeypair,
        entropy: &mut impl Entropy,
        payload: impl FnOnce(&Hash) -> Result<Vec<u8>, Error>,
        out: &mut Vec<u8>,
    ) -> Result<AwaitingC<B>, Error> {
        let Self { mut state, re, re1 } = self;
        let e = B::DhKeypair::generate(entropy)?;

        state.encrypt_and_hash(e.public(), out)?; // e, in the clear: there is no key yet
        state.mix_key(&e.agree(&re)?)?; // ee
        if let Some(re1) = re1 {
            // The ciphertext goes under the key from `ee`. Only then is its secret mixed in.
            let (ciphertext, shared) = re1.encapsulate(entropy)?;
            state.encrypt_and_hash(&ciphertext, out)?; // ekem1
            state.mix_key(&shared)?;
        }
        state.encrypt_and_hash(s.public(), out)?; // s
        state.mix_key(&s.agree(&re)?)?; // es
        state.encrypt_and_hash(&payload(&state.hash())?, out)?;
        Ok(AwaitingC { state, e })
    }
}

impl<B: Backend> AwaitingC<B> {
    pub(crate) fn read_c(self, bytes: &mut [u8]) -> Result<(Session<B>, Claim<'_>), Error> {
        let Self { mut state, e } = self;
        let mut message = Message::new(bytes, STATIC_AND_PAYLOAD_LEN)?;

        let rs = *message.field(&mut state)?; // s
        state.mix_key(&e.agree(&rs)?)?; // se
        let claim = read_claim(rs, message, &mut state)?;

        let hash = state.hash();
        let (receive, send) = state.split()?;
        Ok((Session::new(hash, send, receive)?, claim))
    }
}

fn read_claim<'a>(
    static_key: DhPublicKey,
    message: Message<'a>,
    state: &mut SymmetricState<impl Backend>,
) -> Result<Claim<'a>, Error> {
    let payload_hash = state.hash();
    Ok(Claim {
        static_key,
        payload: message.payload(state)?,
        payload_hash,
    })
}
