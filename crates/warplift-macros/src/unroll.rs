//! Turns `#[unroll]` on a loop into a marker call at the top of the loop's body.
//!
//! It works on tokens, so that it also finds the loops in a macro's arguments.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Label, Lit, Meta, Pat, Signature, Token};

use crate::syntax::{self, Errors};

/// The factors that `#[unroll(N)]` takes. The facade checks computed ones against the same range.
const FACTORS: std::ops::RangeInclusive<u32> = 1..=1024;

/// Rewrites the loops in `body`, which belongs to a function with this signature.
pub fn rewrite(body: &Group, sig: &Signature, errors: &mut Errors) -> Group {
    if !syntax::any_ident(body.stream(), &|ident| ident == "unroll") {
        return body.clone();
    }
    let trees = body.stream().into_iter().map(|tree| match tree {
        TokenTree::Group(group) => rewrite(&group, sig, errors).into(),
        other => other,
    });
    let mut trees: Vec<TokenTree> = trees.collect();
    let mut marked = Vec::new();
    let mut at = 0;
    while at < trees.len() {
        let Some(meta) = unroll_attribute(&trees[at..]) else {
            at += 1;
            continue;
        };
        trees.drain(at..at + 2);
        // Bodies are counted from the end, which removing attributes does not move.
        let Ok((left, loop_body)) = find_body.parse2(trees[at..].iter().cloned().collect()) else {
            errors.add(meta, "`#[unroll]` goes on a `for`, `while` or `loop`");
            continue;
        };
        if marked.contains(&left) {
            errors.add(meta, "this loop already has an `#[unroll]`");
        } else if let Some(marker) = errors.take(marker(&meta, sig)) {
            let place = trees.len() - left - 1;
            trees[place] = syntax::prepend(&loop_body, marker).into();
        }
        marked.push(left);
    }
    syntax::refill(body, trees.into_iter().collect())
}

fn unroll_attribute(trees: &[TokenTree]) -> Option<Meta> {
    let [hash, TokenTree::Group(group), ..] = trees else { return None };
    if !syntax::is_punct(hash, '#') || group.delimiter() != Delimiter::Bracket {
        return None;
    }
    syn::parse2::<Meta>(group.stream()).ok().filter(|meta| meta.path().is_ident("unroll"))
}

/// The body of the loop that `input` starts with, and how many trees follow it.
fn find_body(input: ParseStream) -> syn::Result<(usize, Group)> {
    input.call(Attribute::parse_outer)?;
    input.parse::<Option<Label>>()?;
    if input.parse::<Option<Token![for]>>()?.is_some() {
        Pat::parse_multi_with_leading_vert(input)?;
        input.parse::<Token![in]>()?;
        Expr::parse_without_eager_brace(input)?;
    } else if input.parse::<Option<Token![while]>>()?.is_some() {
        Expr::parse_without_eager_brace(input)?;
    } else {
        input.parse::<Token![loop]>()?;
    }
    let body = syntax::braces(input.parse()?).ok_or_else(|| input.error("expected a body"))?;
    Ok((input.parse::<TokenStream>()?.into_iter().count(), body))
}

fn marker(meta: &Meta, sig: &Signature) -> syn::Result<TokenStream> {
    // The call lies at the attribute, which is where a warning about the loop then points.
    let span = meta.span();
    let private = syntax::respan(&syntax::private(), span);
    let generics = &sig.generics;
    if let Meta::Path(_) = meta {
        return Ok(quote_spanned!(span=> #private::unroll::<0>();));
    }
    let misuse = || {
        let message = format!(
            "write `#[unroll]` to unroll fully, or `#[unroll(N)]` with one factor from {} to {}",
            FACTORS.start(),
            FACTORS.end(),
        );
        syn::Error::new_spanned(meta, message)
    };
    let factor: Expr =
        meta.require_list().and_then(|list| list.parse_args()).map_err(|_| misuse())?;
    if let Expr::Lit(literal) = &factor {
        let Lit::Int(number) = &literal.lit else { return Err(misuse()) };
        let number = number.base10_parse().ok().filter(|number| FACTORS.contains(number));
        let number = number.ok_or_else(misuse)?;
        return Ok(quote_spanned!(span=> #private::unroll::<#number>();));
    }
    let checked = quote!(#private::unroll_factor((#factor) as i128));
    if syntax::is_dependent(&factor, generics) {
        // Stable Rust lets an associated constant depend on generics, and no const argument.
        let carrier = syntax::carrier(generics);
        let (params, arguments, bounds) = generics.split_for_impl();
        let instance = syntax::instance_params(generics);
        return Ok(quote!({
            struct __Factor #carrier
            impl #params #private::Factor for __Factor #arguments #bounds {
                const FACTOR: ::core::primitive::u32 = #checked;
            }
            #private::unroll_by::<__Factor<#(#instance),*>>();
        }));
    }
    // In a method, a lone name may be a parameter of the `impl`, which no const expression can use.
    let is_name = matches!(&factor, Expr::Path(path) if path.path.get_ident().is_some());
    let argument =
        if is_name && sig.receiver().is_some() { factor.to_token_stream() } else { checked };
    Ok(quote_spanned!(span=> #private::unroll::<{ #argument }>();))
}
