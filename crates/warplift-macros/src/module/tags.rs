//! Finds and tags the attributes in a module's items, through `cfg_attr` and macros.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Meta;
use syn::spanned::Spanned;

use crate::syntax;

/// What a module holds, its inline submodules included.
#[derive(Default)]
pub struct Found {
    pub kernel: bool,
    pub constant: bool,
    pub contract: bool,
    /// A macro, which may make kernels that can't be seen from here.
    pub hidden: bool,
}

impl Found {
    /// Tags the `#[kernel]` and `#[constant]` attributes in `tokens`, at any depth, so that it
    /// also serves a macro's definition and arguments. Kernels are left alone if `names` is `None`.
    pub fn tag(&mut self, tokens: TokenStream, names: Option<&TokenStream>) -> TokenStream {
        let tagged = map_attributes(tokens, &mut |meta| {
            let path = meta.path();
            self.contract |= syntax::ends_with(path, "launch_contract");
            if syntax::ends_with(path, "kernel") {
                self.kernel = true;
            } else if syntax::ends_with(path, "constant") {
                self.constant = true;
            } else {
                return None;
            }
            let names = names?;
            let arguments = syntax::arguments(meta).ok()?;
            if syntax::starts_with(&arguments, "__module") {
                return None;
            }
            let mut list = Group::new(Delimiter::Parenthesis, quote!(__module(#names), #arguments));
            list.set_span(meta.span());
            Some(quote!(#path #list))
        });
        tagged.unwrap_or_else(|unchanged| unchanged)
    }
}

pub fn has_attribute(tokens: TokenStream, name: &str) -> bool {
    let mut found = false;
    let _ = map_attributes(tokens, &mut |meta| {
        found |= syntax::ends_with(meta.path(), name);
        None
    });
    found
}

/// Replaces each attribute for which `map` gives something, looking into `cfg_attr` too.
/// If there is none, the tokens come back as the error, with their spans intact.
fn map_attributes(
    tokens: TokenStream,
    map: &mut impl FnMut(&Meta) -> Option<TokenStream>,
) -> Result<TokenStream, TokenStream> {
    let mut after_hash = false;
    let mut changed = false;
    let trees = tokens.clone().into_iter().map(|tree| {
        let is_attribute = std::mem::replace(&mut after_hash, syntax::is_punct(&tree, '#'));
        let TokenTree::Group(group) = &tree else { return tree };
        let contents = if is_attribute && group.delimiter() == Delimiter::Bracket {
            map_meta(group.stream(), map)
        } else {
            map_attributes(group.stream(), map).ok()
        };
        changed |= contents.is_some();
        contents.map_or(tree.clone(), |contents| syntax::refill(group, contents).into())
    });
    let mapped = trees.collect();
    if changed { Ok(mapped) } else { Err(tokens) }
}

fn map_meta(
    tokens: TokenStream,
    map: &mut impl FnMut(&Meta) -> Option<TokenStream>,
) -> Option<TokenStream> {
    let mut meta: Meta = syn::parse2(tokens).ok()?;
    let (Some((condition, parts)), Meta::List(list)) = (syntax::conditional(&meta), &mut meta)
    else {
        return map(&meta);
    };
    let attrs = parts.into_iter().map(|part| map_meta(part.clone(), map).unwrap_or(part));
    list.tokens = quote!(#condition, #(#attrs),*);
    Some(meta.to_token_stream())
}
