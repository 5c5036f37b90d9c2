//! A whole handshake on byte slices, from fixed inputs.

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{
    Protocol,
    crypto::{Backend, DhKeypair, DhPublicKey, Error, FixedEntropy, hash::Hash},
    noise::{self, CipherState, Claim, Session},
};

pub(crate) const PROTOCOLS: [Protocol; 2] = [Protocol::Hybrid, Protocol::Classical];

#[derive(Clone)]
pub(crate) struct Inputs {
    pub(crate) protocol: Protocol,
    pub(crate) prologue: Vec<u8>,
    /// The initiator's, then the responder's.
    pub(crate) static_secrets: [[u8; 32]; 2],
    /// Per role: the ephemeral X25519 secret, then what its part of the KEM draws.
    pub(crate) entropy: [Vec<u8>; 2],
    /// Of messages A, B and C.
    pub(crate) payloads: [Vec<u8>; 3],
}

impl Inputs {
    /// Seeded keys, with an empty prologue and empty payloads.
    pub(crate) fn seeded(protocol: Protocol, seed: u64) -> Self {
        let mut rng = seeded_rng(seed);
        Self {
            protocol,
            prologue: Vec::new(),
            static_secrets: rng.random(),
            entropy: [random_bytes(&mut rng, 96), random_bytes(&mut rng, 64)],
            payloads: Default::default(),
        }
    }

    /// Seeded keys, prologue and payloads.
    pub(crate) fn varied(protocol: Protocol, seed: u64) -> Self {
        let mut rng = seeded_rng(!seed);
        let mut text = || {
            let length = rng.random_range(0..300);
            random_bytes(&mut rng, length)
        };
        Self {
            prologue: text(),
            payloads: [text(), text(), text()],
            ..Self::seeded(protocol, seed)
        }
    }
}

pub(crate) fn seeded_rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

pub(crate) fn random_bytes(rng: &mut Xoshiro256PlusPlus, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rng.fill(&mut bytes[..]);
    bytes
}

pub(crate) fn dh_keypair<B: Backend>(secret: [u8; 32]) -> B::DhKeypair {
    B::DhKeypair::from_secret(&secret.into()).unwrap()
}

/// A `Claim` that outlives its message.
pub(crate) struct Received {
    pub(crate) static_key: DhPublicKey,
    pub(crate) payload: Vec<u8>,
    pub(crate) payload_hash: Hash,
}

impl From<Claim<'_>> for Received {
    fn from(claim: Claim<'_>) -> Self {
        Self {
            static_key: claim.static_key,
            payload: claim.payload.to_vec(),
            payload_hash: claim.payload_hash,
        }
    }
}

pub(crate) struct Exchange<I: Backend, R: Backend> {
    /// A, B and C, as they were written.
    pub(crate) messages: [Vec<u8>; 3],
    /// From B, then from C.
    pub(crate) received: [Received; 2],
    pub(crate) initiator: Session<I>,
    pub(crate) responder: Session<R>,
}

/// `on_path` may change each message, numbered from 0, before it is read.
pub(crate) fn exchange<I: Backend, R: Backend>(
    inputs: &Inputs,
    mut on_path: impl FnMut(usize, &mut Vec<u8>),
) -> Result<Exchange<I, R>, Error> {
    let protocol = inputs.protocol;
    let prologue = &inputs.prologue;
    let [mut entropy_i, mut entropy_r] = inputs.entropy.each_ref().map(|e| FixedEntropy(e));
    let [payload_a, payload_b, payload_c] = inputs.payloads.clone();
    let [mut a, mut b, mut c] = [const { Vec::new() }; 3];
    let mut carry = |index, written: &Vec<u8>| {
        let mut message = written.clone();
        on_path(index, &mut message);
        message
    };

    let initiator = noise::write_a::<I>(protocol, prologue, &mut entropy_i, &payload_a, &mut a)?;
    let responder = noise::read_a::<R>(protocol, prologue, &mut carry(0, &a))?;

    let s = dh_keypair::<R>(inputs.static_secrets[1]);
    let responder = responder.write_b(&s, &mut entropy_r, |_| Ok(payload_b), &mut b)?;
    let mut message_b = carry(1, &b);
    let (initiator, from_b) = initiator.read_b(&mut message_b)?;

    let s = dh_keypair::<I>(inputs.static_secrets[0]);
    let initiator = initiator.write_c(&s, |_| Ok(payload_c), &mut c)?;
    let mut message_c = carry(2, &c);
    let (responder, from_c) = responder.read_c(&mut message_c)?;

    Ok(Exchange {
        messages: [a, b, c],
        received: [from_b.into(), from_c.into()],
        initiator,
        responder,
    })
}

pub(crate) fn honest<B: Backend>(inputs: &Inputs) -> Exchange<B, B> {
    exchange(inputs, |_, _| {}).unwrap()
}

/// The body of a transport frame.
pub(crate) fn seal(cipher: &mut CipherState<impl Backend>, plaintext: &[u8]) -> Vec<u8> {
    let mut body = plaintext.to_vec();
    cipher.encrypt(&[], &mut body, 0).unwrap();
    body
}

pub(crate) fn open(cipher: &mut CipherState<impl Backend>, body: &[u8]) -> Result<Vec<u8>, Error> {
    let mut body = body.to_vec();
    Ok(cipher
        .decrypt(&[], &mut body, || Error::BadFrameTag)?
        .to_vec())
}
