//! `noise-hfs`, the operator's tool.

fn main() -> std::process::ExitCode {
    libp2p_noise_hfs_cli::main()
}
