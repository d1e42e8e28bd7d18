//! Finds the lifetimes in a kernel's signature that let it keep a slice after its launch.

use proc_macro2::{Ident, TokenTree};
use quote::ToTokens;
use syn::{Generics, TypeParamBound, WherePredicate};

use crate::syntax;

/// Whether a lifetime is `'static`, or has a bound or is in a trait's, either of which could make it so.
pub fn may_be_static(name: &Ident, generics: &Generics) -> bool {
    let is_named = |other: &Ident| other == name;
    let in_trait = |bound: &TypeParamBound| {
        !matches!(bound, TypeParamBound::Lifetime(_)) && any(bound, &is_named)
    };
    let in_predicate = |predicate: &WherePredicate| match predicate {
        WherePredicate::Lifetime(outlives) => is_named(&outlives.lifetime.ident),
        WherePredicate::Type(typed) => {
            any(&typed.bounded_ty, &is_named) || typed.bounds.iter().any(in_trait)
        }
        _ => true,
    };
    name == "static"
        || generics.lifetimes().any(|own| is_named(&own.lifetime.ident) && !own.bounds.is_empty())
        || generics.type_params().flat_map(|param| &param.bounds).any(in_trait)
        || generics.where_clause.iter().flat_map(|clause| &clause.predicates).any(in_predicate)
}

/// Whether any lifetime in `tokens`, but for `'_`, passes a test.
pub fn any(tokens: impl ToTokens, test: &dyn Fn(&Ident) -> bool) -> bool {
    let trees = Vec::from_iter(tokens.into_token_stream());
    (0..trees.len()).any(|index| match &trees[index..] {
        [TokenTree::Group(group), ..] => any(group.stream(), test),
        [quote, TokenTree::Ident(name), ..] => {
            syntax::is_punct(quote, '\'') && name != "_" && test(name)
        }
        _ => false,
    })
}
