//! `sign` lifts no ban unless the signer names it, and signs no serial twice.

use libp2p::PeerId;

use crate::support::{
    assert_has,
    lists::{List, accept, sign},
    tool::{Scratch, run},
};

/// A list in force with serial 5.
fn in_force(rules: &str) -> Scratch {
    Scratch::with(List::new(5, rules).signed_by(&[1, 2]))
}

/// `sign` must give `cause`, and leave the file as it is. Returns the message.
async fn assert_refused(file: &Scratch, options: &[&str], cause: &str) -> String {
    let before = file.text();
    let ended = sign(file, 3, options).await.expect(2);
    assert_has(&ended.stderr, cause);
    assert_eq!(file.text(), before);
    ended.stderr
}

#[tokio::test]
async fn an_old_copy_lifts_a_ban_only_if_every_signer_names_it() {
    let [a, b, kept] = [(); 3].map(|()| PeerId::random().to_string());
    let live = in_force(&format!("{a} deny\n{b} deny\n{kept} deny\n* deny\n"));
    let previous = &format!("--previous={}", live.path());
    let file = Scratch::with(format!("{a} hybrid\n{kept} deny\n* deny\n"));

    let message = assert_refused(&file, &[previous], &format!("drops `{a} deny`")).await;
    assert!(
        message.contains(&b) && !message.contains(&kept),
        "{message}"
    );
    assert_refused(&file, &[previous, "--dry-run"], "--lift").await;
    assert_refused(&file, &[previous, "--lift", "*"], "--lift").await;
    assert_refused(
        &file,
        &[previous, "--lift", &a],
        &format!("add: --lift {b}\n"),
    )
    .await;
    assert_refused(&file, &[previous, "--lift", "list"], "'*' in quotes").await;

    let ended = sign(&file, 1, &[previous, "--lift", &a, &b])
        .await
        .expect(0);
    assert_eq!(ended.stderr, "");
    assert_refused(&file, &[previous], "every signer must").await;
    let ended = sign(&file, 2, &[previous, "--lift", &a, &b, &kept]).await;
    assert_has(
        &ended.expect(0).stderr,
        &format!("--lift {kept} has no effect"),
    );
    accept(&live, file.text()).await.expect(0);
}

#[tokio::test]
async fn only_a_looser_default_needs_to_be_named() {
    let from_loosest = ["any", "hybrid", "deny"];
    for (old_rank, old) in from_loosest.iter().enumerate() {
        let live = in_force(&format!("* {old}\n"));
        let previous = &format!("--previous={}", live.path());
        for (new_rank, new) in from_loosest.iter().enumerate() {
            let file = Scratch::with(format!("* {new}\n"));
            if new_rank < old_rank {
                let cause = format!("loosens `* {old}` to `* {new}`");
                assert_has(
                    &assert_refused(&file, &[previous], &cause).await,
                    "--lift '*'",
                );
                sign(&file, 1, &[previous, "--lift", "*"]).await.expect(0);
            } else {
                sign(&file, 1, &[previous]).await.expect(0);
            }
        }
    }
}

#[tokio::test]
async fn a_list_without_a_default_is_not_signed() {
    let member = format!("{} hybrid", PeerId::random());
    let closed = in_force(&format!("{member}\n* deny\n"));
    let previous = &format!("--previous={}", closed.path());
    let deleted = Scratch::with(closed.text().replace("* deny\n", ""));
    assert_refused(&deleted, &[previous, "--lift", "*"], "it has no `*` line").await;
    let swallowed = Scratch::with(format!("{member} # note* deny\n"));
    let message = assert_refused(&swallowed, &[], "it has no `*` line").await;
    assert_has(&message, "`* deny` is inside a comment");

    // A list that was signed without one stays valid, and its next serial adds the line.
    let open = in_force(&format!("{member}\n"));
    let previous = &format!("--previous={}", open.path());
    let file = Scratch::with(open.text());
    assert_refused(&file, &[previous, "--renew"], "it has no `*` line").await;
    file.write(open.text() + "* any\n");
    sign(&file, 1, &[previous]).await.expect(0);
}

#[tokio::test]
async fn a_second_revocation_does_not_reuse_the_serial_of_the_first() {
    let live = in_force("* deny\n");
    let previous = &format!("--previous={}", live.path());
    let file = Scratch::with(live.text());
    let revoke = async || {
        let peer = PeerId::random().to_string();
        run(&["revoke", file.path(), &peer]).await.expect(0)
    };
    revoke().await;
    for seed in [1, 2] {
        sign(&file, seed, &[previous]).await.expect(0);
    }
    let published = file.text();
    let cause = "serial 6 has already been signed";
    assert_refused(&file, &[previous, "--renew"], cause).await;
    revoke().await;
    assert_refused(&file, &[previous], cause).await;

    let draft = Scratch::with(file.text());
    let ended = sign(&draft, 1, &[previous, "--unpublished"]).await;
    assert_has(&ended.expect(0).stdout, "signed serial 6: 2 added");
    let draft = Scratch::with(List::new(6, "* deny\n").signed_by(&[]));
    sign(&draft, 1, &[previous, "--renew"]).await.expect(0);

    accept(&live, published).await.expect(0);
    let ended = sign(&file, 1, &[previous]).await;
    assert_has(&ended.expect(0).stdout, "signed serial 7: 1 added");
}

#[tokio::test]
async fn only_the_first_serial_is_signed_again_without_the_list_in_force() {
    let edited = |serial| {
        let list = List::new(serial, "* hybrid\n").signed_by(&[1]);
        Scratch::with(list.replace("* hybrid", "* deny"))
    };
    assert_refused(&edited(1), &[], "never published, add --unpublished").await;
    assert_refused(&edited(2), &["--unpublished"], "--previous").await;
    let ended = sign(&edited(1), 1, &["--unpublished"]).await;
    assert_has(&ended.expect(0).stdout, "signed serial 1");
}
