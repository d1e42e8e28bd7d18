//! `load_exported!`: builds a crate's exported kernels into it, unless they are out of date.

use std::path::Path;
use std::{env, fs};

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, LitStr, Token};
use warplift_abi::shipped;

use crate::syntax;

/// `cargo warplift` sets this, and then compiles the kernels afresh.
const UNDER_THE_COMMAND: &str = "__WARPLIFT_RECIPE";

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let arguments = |input: ParseStream| {
        let context = input.parse()?;
        input.parse::<Token![,]>()?;
        let path = input.parse()?;
        syntax::separator(input)?;
        Ok::<(Expr, LitStr), _>((context, path))
    };
    let (context, path) = arguments.parse2(input)?;
    let private = syntax::private();
    let file = if env::var_os(UNDER_THE_COMMAND).is_some() {
        quote!(::core::option::Option::None)
    } else {
        let root = env::var("CARGO_MANIFEST_DIR").unwrap_or_default();
        let name = path.value();
        let refuse = |why: String| syn::Error::new(path.span(), why);
        let whole = Path::new(&root).join(&name);
        let bytes = fs::read(&whole).map_err(|error| {
            refuse(format!(
                "could not read `{name}`, which `cargo warplift export` writes: {error}"
            ))
        })?;
        let (sources, _) = shipped::split(&bytes).ok_or_else(|| {
            refuse(format!(
                "`{name}` is not a `.kernels` file that this version of Warplift reads: \
                 run `cargo warplift export` again"
            ))
        })?;
        // An error here would stop `cargo check` after every edit, so loading is what fails.
        let changed = sources.lines().filter_map(|line| changed(Path::new(&root), line));
        let changed = Vec::from_iter(changed).join("`, `");
        let whole = whole.display().to_string();
        // Cargo must see a change of a linked file too, which rustc does not otherwise read.
        let listed =
            sources.lines().filter_map(|line| Some(Path::new(&root).join(line.split_once(' ')?.1)));
        let watched = listed.filter(|file| file.exists()).map(|file| file.display().to_string());
        quote!(::core::option::Option::Some({
            #(const _: &[::core::primitive::u8] = ::core::include_bytes!(#watched);)*
            static FILE: #private::Shipped =
                #private::Shipped::new(#name, ::core::include_bytes!(#whole), #changed);
            &FILE
        }))
    };
    Ok(quote!(#private::load_shipped(#context, #file)))
}

/// The source file that a line names, if it is no longer what was exported.
fn changed<'a>(root: &Path, line: &'a str) -> Option<&'a str> {
    let (listed, name) = line.split_once(' ').unwrap_or(("", line));
    let now = fs::read(root.join(name)).map(|text| shipped::fingerprint(&text));
    (!now.is_ok_and(|now| u128::from_str_radix(listed, 16) == Ok(now))).then_some(name)
}
