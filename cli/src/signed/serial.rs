//! Decides which header `sign` signs.
//!
//! `sign` does not know who the governors are, so the signatures in a file do not prove that its
//! serial number is right. Only the list in force shows that. A signer signs either that same list
//! or the next serial number.

use libp2p_noise_hfs::{
    RulesDigest,
    internal::known_peers::{Header, Network, Time},
};

use super::{
    check_clock,
    list::{MAX_SIGNATURES, SignedList},
};

const DEFAULT_DAYS: u16 = 30;
/// A later expiry is more likely to come from a wrong clock than to be intended.
const MAX_UNASKED_DAYS: u16 = 400;

/// What the signer asks for.
pub struct Request<'a> {
    pub network: &'a Network,
    /// The digest of the rules that are in the file now.
    pub digest: RulesDigest,
    /// The header of the list in force.
    pub previous: Option<&'a Header>,
    pub renews: bool,
    /// The signer states that no node has seen the signatures in the file.
    pub is_unpublished: bool,
    pub valid_for: Option<u16>,
    pub now: Time,
}

/// How the new signature relates to those in the file.
pub enum Step {
    /// It is the first signature of this new header.
    Start(Header),
    /// It is added to the signatures of this list.
    Join(SignedList),
}

impl Request<'_> {
    /// `list` is what the file has, unless it is unsigned.
    pub fn choose_step(&self, list: Option<SignedList>) -> Result<Step, String> {
        check_clock(self.now)?;
        let Some(list) = list else {
            return self.start();
        };
        let header = &list.header;
        if header.network != *self.network {
            return Err(format!(
                "it is a list for the network {}, not for {}. To change its network, delete its \
                 header and its signatures",
                header.network, self.network
            ));
        }
        let is_unchanged = header.digest == self.digest && !self.renews;
        self.check_serial(header, is_unchanged)?;
        if !is_unchanged {
            self.check_serial_is_free(&list)?;
            return self.start();
        }
        self.check_joinable(&list).map_err(|cause| {
            format!("{cause}. To start the next serial number instead, add --renew")
        })?;
        self.check_valid_for(header)?;
        Ok(Step::Join(list))
    }

    fn check_serial(&self, header: &Header, is_unchanged: bool) -> Result<(), String> {
        let serial = header.serial;
        match self.previous {
            None if serial == 1 && (is_unchanged || self.is_unpublished) => Ok(()),
            None => Err(
                "to sign a serial number above 1, pass the list in force as --previous FILE. If \
                 serial 1 was never published, add --unpublished to sign it again"
                    .into(),
            ),
            Some(previous) if header == previous || serial - 1 == previous.serial => Ok(()),
            Some(previous) if serial <= previous.serial => Err(format!(
                "it is an outdated copy: it has serial {serial}, and is not the list in force, \
                 which has serial {}. Start from that list, and make your changes again",
                previous.serial
            )),
            Some(previous) => Err(format!(
                "its serial, {serial}, does not follow {} of --previous. Either --previous is not \
                 the list in force, or someone has edited this header",
                previous.serial
            )),
        }
    }

    /// Nodes that have one list refuse any other with the same serial.
    fn check_serial_is_free(&self, list: &SignedList) -> Result<(), String> {
        let is_in_force = self.previous == Some(&list.header);
        if is_in_force || list.signatures.is_empty() || self.is_unpublished {
            return Ok(());
        }
        Err(format!(
            "serial {} has already been signed, with different rules or a different expiry. If \
             that list was published, fetch it and give it as --previous. If it was not, add \
             --unpublished",
            list.header.serial
        ))
    }

    /// The first signer of a serial sets its expiry. A later one can only permit a distant expiry.
    fn check_valid_for(&self, header: &Header) -> Result<(), String> {
        if self.valid_for.is_some() && header.expires <= self.now.plus_days(MAX_UNASKED_DAYS) {
            return Err(format!(
                "--valid-for cannot change serial {}, which its first signer made valid until {}. \
                 Leave the option out to add your signature, or add --renew to set a new expiry",
                header.serial, header.expires
            ));
        }
        Ok(())
    }

    fn start(&self) -> Result<Step, String> {
        let last_serial = self.previous.map_or(0, |previous| previous.serial);
        let serial = last_serial
            .checked_add(1)
            .ok_or("--previous has the highest possible serial number, so no list can follow it")?;
        let expires = self.now.plus_days(self.valid_for.unwrap_or(DEFAULT_DAYS));
        if expires > Time::LAST {
            return Err(
                "by this machine's clock it would expire after the year 9999: set the clock".into(),
            );
        }
        Ok(Step::Start(Header {
            network: self.network.clone(),
            serial,
            expires,
            digest: self.digest,
        }))
    }

    fn check_joinable(&self, list: &SignedList) -> Result<(), String> {
        if let Some(line) = list.first_invalid_line() {
            return Err(format!(
                "line {line}: the signature does not verify, so it or the header was edited"
            ));
        }
        let (expires, now) = (list.header.expires, self.now);
        if now >= expires {
            return Err(format!(
                "it expired at {expires}, and this machine's clock says {now}"
            ));
        }
        // One day more, since the first signer's clock may be a little ahead.
        let asked_days = self.valid_for.map_or(0, |days| days + 1);
        if expires > now.plus_days(MAX_UNASKED_DAYS.max(asked_days)) {
            return Err(format!(
                "it expires at {expires}, more than {MAX_UNASKED_DAYS} days after this machine's \
                 time, {now}. If your clock and the first signer's are right, pass a --valid-for \
                 that covers that date"
            ));
        }
        if list.signatures.len() == MAX_SIGNATURES {
            return Err(format!("it has {MAX_SIGNATURES} signatures, the limit"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use libp2p_noise_hfs::KnownPeers;

    use super::*;

    #[test]
    fn a_wrong_clock_is_named_as_the_cause() {
        for (unix_seconds, cause) in [
            (86_400, "clock says 1970-01-02T00:00:00Z"),
            (Time::LAST.unix_seconds - 86_400, "after the year 9999"),
            (2 * Time::LAST.unix_seconds, "after the year 9999"),
        ] {
            let request = Request {
                network: &"test".parse().unwrap(),
                digest: KnownPeers::new().digest(),
                previous: None,
                renews: false,
                is_unpublished: false,
                valid_for: None,
                now: Time { unix_seconds },
            };
            let error = request.choose_step(None).err().unwrap();
            assert!(error.contains(cause), "{error}");
        }
    }
}
