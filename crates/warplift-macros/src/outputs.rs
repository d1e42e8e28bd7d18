//! `#[derive(Outputs)]`: makes a struct of outputs, views and scalars one parameter, with one accessor.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Field, Fields, Generics, parse_quote};

use crate::syntax::{self, Errors};

pub fn expand(item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(input) = errors.take(syn::parse2::<DeriveInput>(item)) else {
        return quote!(#errors);
    };
    let DeriveInput { vis, ident, generics, data, .. } = &input;
    let fields = match data {
        Data::Struct(data) if !data.fields.is_empty() => &data.fields,
        _ => {
            errors.add(ident, "`Outputs` can be derived only for a struct with fields");
            return quote!(#errors);
        }
    };
    let private = syntax::private();
    let as_outputs = |field: &Field| {
        let ty = &field.ty;
        let span = syntax::generated(ty.span());
        let private = syntax::placed(&private, span);
        quote_spanned!(span=> <#ty as #private::Outputs>)
    };
    let traits = Vec::from_iter(fields.iter().map(as_outputs));
    let members = Vec::from_iter(fields.members());
    let names = members.iter().map(|member| member.to_token_stream().to_string());
    let locals = Vec::from_iter((0..members.len()).map(|at| syntax::local(&format!("part{at}"))));
    let finds = traits.iter().zip(&members).zip(&locals).rev().map(|((field, member), local)| {
        quote!(let (found, #local) = #field::__find(&mut self.#member, found);)
    });
    let index = traits.iter().rfold(quote!(__Later), |later, field| quote!(#field::Index<#later>));

    let generics = bounded(generics, fields, &private);
    let (params, arguments, bounds) = generics.split_for_impl();
    let mut part_generics = generics.clone();
    part_generics.params.insert(0, parse_quote!('__part));
    part_generics.make_where_clause().predicates.push(parse_quote!(#ident #arguments: '__part));
    let (_, part_arguments, part_bounds) = part_generics.split_for_impl();
    let part = format_ident!("{}Part", ident, span = syntax::generated(ident.span()));
    let part_fields = fields.iter().zip(&traits).map(|(Field { vis, ident, colon_token, .. }, field)| {
        quote!(#[allow(missing_docs)] #vis #ident #colon_token #field::Part<'__part>)
    });
    let part_body = match fields {
        Fields::Named(_) => quote!(#part_bounds { #(#part_fields),* }),
        _ => quote!((#(#part_fields),*) #part_bounds;),
    };
    let part_doc =
        format!("One thread's part of each output of a [`{ident}`], and its other fields.");

    quote! {
        #[doc = #part_doc]
        #[allow(dead_code)]
        #vis struct #part #part_generics #part_body

        #[automatically_derived]
        unsafe impl #params #private::Outputs for #ident #arguments #bounds {
            type Part<'__part> = #part #part_arguments where Self: '__part;
            type Index<__Later> = #index;
            type Sent = (#(#traits::Sent,)*);
            const HAS_OUTPUTS: bool = true;

            #[inline(always)]
            #[track_caller]
            fn __find<__Later>(
                &mut self,
                found: #private::Found<__Later>,
            ) -> (#private::Found<Self::Index<__Later>>, ::core::option::Option<Self::Part<'_>>) {
                #(#finds)*
                let (#(::core::option::Option::Some(#locals),)*) = (#(#locals,)*) else {
                    return (found, ::core::option::Option::None);
                };
                (found, ::core::option::Option::Some(#part { #(#members: #locals),* }))
            }

            #[inline]
            fn __list(&self, _: &'static str, visit: &mut dyn ::core::ops::FnMut(#private::Demand)) {
                #(#traits::__list(&self.#members, #names, visit);)*
            }
        }

        #[allow(dead_code)]
        impl #params #ident #arguments #bounds {
            /// This thread's coordinates in the first output, and its part of every output, or `None`
            /// if it has a part of none.
            ///
            /// # Panics
            /// If it has a part of only some, or on the host.
            #[inline(always)]
            #[track_caller]
            #vis fn mine(&mut self) -> ::core::option::Option<(
                <Self as #private::Outputs>::Index<()>,
                <Self as #private::Outputs>::Part<'_>,
            )> {
                #private::every_part(self)
            }
        }
    }
}

/// The generics, with a bound for each field whose type depends on them.
///
/// Rust can't choose between bounds that differ only in a lifetime, so where there are several
/// lifetimes, a field that names one is left to the struct's own bounds.
fn bounded(generics: &Generics, fields: &Fields, private: &TokenStream) -> Generics {
    let mut bounded = generics.clone();
    let has_several = generics.lifetimes().count() > 1;
    for Field { ty, .. } in fields {
        if syntax::is_dependent(ty, generics)
            && !(has_several && names_lifetime(ty.to_token_stream()))
        {
            bounded.make_where_clause().predicates.push(parse_quote!(#ty: #private::Outputs));
        }
    }
    bounded
}

fn names_lifetime(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Group(group) => names_lifetime(group.stream()),
        other => syntax::is_punct(&other, '\''),
    })
}
