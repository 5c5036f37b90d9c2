pub(super) mod exchange;
pub(super) mod peers;
pub(super) mod pipe;
#[cfg(all(feature = "ml-dsa", not(portable_tests)))]
#[path = "../../../tests/common/rule_text.rs"]
pub(super) mod rule_text;
pub(super) mod spy;
pub(super) mod task;
#[cfg(all(feature = "ml-dsa", not(portable_tests)))]
pub(super) mod watched;

/// Calls a generic function once for each back end.
macro_rules! on_both_backends {
    ($function:ident($($argument:expr),*)) => {{
        #[cfg(any(not(portable_tests), feature = "aws-lc-rs"))]
        $function::<crate::crypto::aws_lc::AwsLc>($($argument),*);
        $function::<crate::crypto::pure_rust::PureRust>($($argument),*);
    }};
}

/// Asserts that a `Result` is an error that matches the pattern.
macro_rules! assert_fails {
    ($result:expr, $pattern:pat $(if $guard:expr)?) => {
        match $result {
            Err($pattern) $(if $guard)? => {}
            Err(other) => panic!("expected {}, got {other:?}", stringify!($pattern)),
            Ok(_) => panic!("expected {}, got Ok", stringify!($pattern)),
        }
    };
}

pub(super) use {assert_fails, on_both_backends};
