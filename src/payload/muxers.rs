//! The stream muxer, agreed inside the handshake.

use libp2p_core::Endpoint;

use super::{Extensions, first_in_common};
use crate::error::Error;

/// The place in `ours` of the muxer to use at once. `None` if either side sent no list.
pub(crate) fn agree(
    ours: &[String],
    extensions: &Extensions,
    role: Endpoint,
) -> Result<Option<usize>, Error> {
    let theirs = &extensions.stream_muxers;
    if ours.is_empty() || theirs.is_empty() {
        return Ok(None);
    }
    first_in_common(ours, theirs, role)
        .map(Some)
        .ok_or(Error::NoCommonMuxer)
}
