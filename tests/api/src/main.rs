//! Prints what a file of rustdoc's JSON promises to users, one item on each line.

use std::{collections::HashMap, env, error::Error};

/// Traits that stable Rust cannot name, and that differ from one toolchain to the next.
const UNSTABLE_TRAITS: [&str; 4] = [
    "Freeze",
    "StructuralPartialEq",
    "TrivialClone",
    "UnsafeUnpin",
];

fn main() -> Result<(), Box<dyn Error>> {
    let json = env::args_os().nth(1).ok_or("usage: list-api JSON_FILE")?;
    let api = public_api::Builder::from_rustdoc_json(json)
        .omit_blanket_impls(true)
        .build()?;
    let texts: HashMap<_, _> = api.items().map(|i| (i.id(), i.to_string())).collect();

    for item in api.items() {
        let text = item.to_string();
        match item.parent_id().and_then(|parent| texts.get(&parent)) {
            // The trait fixes the methods. Two impls can have associated types that read the same.
            Some(parent) if is_trait_impl(parent) => {
                if !text.starts_with("pub fn ") {
                    println!("{parent} {{ {text} }}");
                }
            }
            _ if is_trait_impl(&text) && !is_promise(&text) => {}
            _ => println!("{text}"),
        }
    }
    Ok(())
}

fn is_trait_impl(text: &str) -> bool {
    text.starts_with("impl") && text.contains(" for ")
}

/// Nobody can rely on a trait that is missing, or on an unstable one.
fn is_promise(trait_impl: &str) -> bool {
    let implements = |name| trait_impl.contains(&format!("::{name} for "));
    !trait_impl.contains(" !") && !UNSTABLE_TRAITS.into_iter().any(implements)
}
