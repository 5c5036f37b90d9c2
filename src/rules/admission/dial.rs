//! What a peer's rule means for a dial, before there is a connection to check.

use libp2p_identity::PeerId;

use super::{Admission, Notice, Verdict, scope::Address};
use crate::{
    error::{Error, Refusal},
    rules::{log::Action, peers::Rule},
    security::SecuredBy,
};

/// What to do with one address of a peer.
pub(crate) enum DialVerdict {
    Dial,
    /// It cannot meet the rule, which is only reported. Give the other addresses time to win.
    HoldBack,
    Skip(Error),
}

/// What a peer's rule asks of the ids that a dial proposes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum HybridDemand {
    None,
    /// `/noise` would be reported.
    Preferred,
    /// `/noise` would be refused.
    Required,
}

impl Admission {
    /// `is_other_protocol` says that the address is one of QUIC or the like.
    pub(crate) fn check_dial(
        &self,
        peer: PeerId,
        is_other_protocol: bool,
        address: Option<&Address>,
    ) -> DialVerdict {
        match self.verdict(peer, SecuredBy::OtherProtocol) {
            Verdict::Report(_) if is_other_protocol => DialVerdict::HoldBack,
            Verdict::Refuse(violation) if is_other_protocol || violation.rule == Rule::Deny => {
                self.record(Action::Skipped, &violation, address).write();
                DialVerdict::Skip(violation.error())
            }
            _ => DialVerdict::Dial,
        }
    }

    /// Tells the behaviour that a dial has failed because the peer's rule excluded all its
    /// addresses.
    pub(crate) fn note_dial_without_noise(&self, peer: PeerId) {
        if let Verdict::Refuse(violation) = self.verdict(peer, SecuredBy::OtherProtocol) {
            self.notify(Notice::Refused(violation));
        }
    }

    pub(crate) fn hybrid_demand(&self, peer: PeerId) -> HybridDemand {
        match self.verdict(peer, SecuredBy::OtherProtocol) {
            Verdict::Admit { .. } => HybridDemand::None,
            Verdict::Report(_) => HybridDemand::Preferred,
            Verdict::Refuse(_) => HybridDemand::Required,
        }
    }

    /// For a dial whose hybrid ids were all declined: the refusal, if the rule requires hybrid.
    pub(crate) fn refuse_declined_hybrid(&self, peer: PeerId) -> Option<Error> {
        let Verdict::Refuse(mut violation) = self.verdict(peer, SecuredBy::OtherProtocol) else {
            return None;
        };
        if violation.reason == Refusal::PolicyRequiresHybrid {
            return None;
        }
        violation.reason = Refusal::DeclinedHybrid;
        Some(self.refuse(&violation, super::scope::address().as_ref()))
    }
}
