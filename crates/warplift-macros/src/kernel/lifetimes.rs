//! The lifetimes in a kernel's signature: those that it elides, and those that let it keep a slice.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Generics, Lifetime, Type, TypeParamBound, WherePredicate, parse_quote};

use crate::syntax;

/// A type with `lifetime` for each that it elides, even where its spelling shows none.
pub fn filled(ty: &Type, lifetime: &Lifetime, private: &TokenStream) -> Type {
    parse_quote!(<fn(&#lifetime ()) -> #ty as #private::Returns>::Output)
}

/// A generic type as the subject of a `where` predicate, where no lifetime may be elided.
pub fn bounded(ty: &Type, private: &TokenStream) -> TokenStream {
    match ty {
        Type::Path(path) if path.qself.is_none() && path.path.get_ident().is_some() => quote!(#ty),
        _ => {
            let ty = filled(ty, &parse_quote!('__elided), private);
            quote!(for<'__elided> #ty)
        }
    }
}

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
