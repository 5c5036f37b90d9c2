//! Ctrl-C. Until `catch` is called, it ends the process in the usual way.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use signal_hook::consts::SIGINT;

use crate::exit::Fatal;

const POLL_INTERVAL: Duration = Duration::from_millis(20);

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C only sets a flag, so the caller must check it wherever it waits.
pub fn catch() -> Result<(), Fatal> {
    signal_hook::flag::register(SIGINT, IS_INTERRUPTED.clone()).map_err(Fatal::local)?;
    Ok(())
}

pub fn has_come() -> bool {
    IS_INTERRUPTED.load(Ordering::SeqCst)
}

pub async fn wait() {
    while !has_come() {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
