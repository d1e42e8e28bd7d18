//! `#[derive(DeviceCopy)]`: implements the trait for a type whose fields all have it.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, GenericParam, Generics, Type, parse_quote};

use crate::syntax::{self, Errors};

pub fn expand(item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(input) = errors.take(syn::parse2::<DeriveInput>(item)) else {
        return quote!(#errors);
    };
    let private = syntax::private();
    let mut fields = Fields { element: quote!(#private::element), input: &input, generic: vec![] };
    let bits = fields.bits();
    let impls = if input.generics.params.is_empty() {
        fields.concrete(&bits)
    } else {
        fields.generic(&bits)
    };
    quote!(const _: () = { #impls };)
}

struct Fields<'a> {
    element: TokenStream,
    input: &'a DeriveInput,
    /// The parts of fields that depend on a generic parameter, and so become bounds.
    generic: Vec<&'a Type>,
}

/// The name of a generic part's marker.
fn marker(index: usize) -> Ident {
    format_ident!("__How{index}")
}

impl<'a> Fields<'a> {
    /// The type's `Bits`, as an expression that compiles only if every field is `DeviceCopy`.
    fn bits(&mut self) -> TokenStream {
        let (rule, fields) = match &self.input.data {
            Data::Struct(data) => (quote!(record), Vec::from_iter(&data.fields)),
            Data::Union(data) => (quote!(overlay), Vec::from_iter(&data.fields.named)),
            Data::Enum(data) => {
                (quote!(choice), data.variants.iter().flat_map(|variant| &variant.fields).collect())
            }
        };
        self.combine(&rule, &quote!(Self), fields.into_iter().map(|field| &field.ty))
    }

    fn combine(
        &mut self,
        rule: &TokenStream,
        whole: &dyn ToTokens,
        parts: impl Iterator<Item = &'a Type>,
    ) -> TokenStream {
        let parts = Vec::from_iter(parts.map(|ty| {
            let bits = self.bits_of(ty);
            quote!((::core::mem::size_of::<#ty>(), #bits))
        }));
        let element = &self.element;
        quote!(#element::Bits::#rule::<#whole>(&[#(#parts),*]))
    }

    /// Arrays and tuples are opened here, since no impl covers `[T; N]` for every `T: DeviceCopy`.
    fn bits_of(&mut self, ty: &'a Type) -> TokenStream {
        let span = syntax::generated(ty.span());
        let element = syntax::placed(&self.element, span);
        match ty {
            Type::Array(array) => return self.bits_of(&array.elem),
            Type::Group(group) => return self.bits_of(&group.elem),
            Type::Paren(paren) => return self.bits_of(&paren.elem),
            Type::Tuple(tuple) => return self.combine(&quote!(record), ty, tuple.elems.iter()),
            Type::Path(path) if syntax::ends_with(&path.path, "PhantomData") => {
                let witness = quote!(::core::marker::PhantomData::<#ty>);
                return quote_spanned!(span=> #element::derive::phantom(#witness));
            }
            Type::Path(_) | Type::Macro(_) if self.is_generic(ty) => {
                let text = |ty: &Type| ty.to_token_stream().to_string();
                if !self.generic.iter().any(|other| text(other) == text(ty)) {
                    self.generic.push(ty);
                }
            }
            _ => {}
        }
        quote_spanned!(span=> <#ty as #element::DeviceCopy<_>>::BITS)
    }

    fn is_generic(&self, ty: &Type) -> bool {
        let generics = &self.input.generics;
        syntax::any_ident(ty.to_token_stream(), &|name| {
            generics.type_params().any(|param| param.ident == *name)
                || generics.const_params().any(|param| param.ident == *name)
        })
    }

    /// Impls that give way to `bytemuck`'s. The `for` lets a condition be false.
    fn concrete(&self, bits: &TokenStream) -> TokenStream {
        let (element, name) = (&self.element, &self.input.ident);
        let derive = quote!(#element::derive);
        let covered = |by: TokenStream| quote!(#derive::Covered<{ #derive::Probe::<#name>::#by }>);
        let (pod, any) = (covered(quote!(IS_POD)), covered(quote!(IS_ANY_BIT_PATTERN)));
        quote! {
            #[allow(unused_imports)]
            use #derive::Otherwise as _;

            // Only of a local trait does rustc know that there are no other impls.
            #[allow(dead_code)]
            trait __No {}
            impl __No for #derive::Covered<false> {}

            #[automatically_derived]
            unsafe impl #element::DeviceCopy<<#pod as #derive::Marks>::Marker> for #name
            where
                for<'__a> #pod: __No,
            {
                const BITS: #element::Bits = #bits;
            }

            #[automatically_derived]
            impl #derive::Derived for #name where for<'__a> #any: __No {}
        }
    }

    /// One impl for when every generic part is `Plain`, and one for each part that can be the first
    /// that is not. So exactly one applies.
    fn generic(&self, bits: &TokenStream) -> TokenStream {
        let (element, name) = (&self.element, &self.input.ident);
        let count = self.generic.len();
        let with_first_other = |first: usize| {
            let mut generics: Generics = self.input.generics.clone();
            generics
                .params
                .extend((first..count).map(|index| GenericParam::Type(marker(index).into())));
            let markers = Vec::from_iter((0..count).map(|index| {
                let marker = marker(index);
                match index.cmp(&first) {
                    std::cmp::Ordering::Less => quote!(#element::Plain),
                    std::cmp::Ordering::Equal => quote!(#element::Other<#marker>),
                    std::cmp::Ordering::Greater => quote!(#marker),
                }
            }));
            let bounds = &mut generics.make_where_clause().predicates;
            bounds.push(parse_quote!(Self: ::core::marker::Copy));
            for (ty, how) in self.generic.iter().zip(&markers) {
                bounds.push(parse_quote!(#ty: #element::DeviceCopy<#how>));
            }
            let how = match first == count {
                true => quote!(#element::Plain),
                false => quote!(#element::Other<#element::Parts<(#(#markers,)*)>>),
            };
            let (params, _, bounds) = generics.split_for_impl();
            let (_, arguments, _) = self.input.generics.split_for_impl();
            quote! {
                #[automatically_derived]
                unsafe impl #params #element::DeviceCopy<#how> for #name #arguments #bounds {
                    const BITS: #element::Bits = #bits;
                }
            }
        };
        let impls = (0..=count).map(with_first_other);
        let (params, arguments, bounds) = self.input.generics.split_for_impl();
        quote! {
            #(#impls)*

            #[automatically_derived]
            impl #params #element::derive::Derived for #name #arguments #bounds {}
        }
    }
}
