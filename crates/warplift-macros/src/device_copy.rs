//! `#[derive(DeviceCopy)]`: implements the trait for a struct or union whose fields all have it.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, parse_quote};

use crate::syntax::{self, Errors};

pub fn expand(item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(DeriveInput { ident, mut generics, data, .. }) = errors.take(syn::parse2(item)) else {
        return quote!(#errors);
    };
    let fields = match &data {
        Data::Struct(data) => Vec::from_iter(&data.fields),
        Data::Union(data) => Vec::from_iter(&data.fields.named),
        Data::Enum(data) => {
            let message = "`DeviceCopy` can't be derived for an enum: a buffer may hold any bytes, \
                           and most are no variant. Keep an integer in the buffer, and convert it";
            errors.add(data.enum_token, message);
            Vec::new()
        }
    };
    let private = syntax::private();
    for param in generics.type_params_mut() {
        param.bounds.push(parse_quote!(#private::DeviceCopy));
    }
    let checks = fields.iter().map(|field| {
        let ty = &field.ty;
        quote_spanned!(syntax::generated(ty.span())=> #private::device_copy::<#ty>();)
    });
    let (params, arguments, bounds) = generics.split_for_impl();
    quote! {
        #errors
        #[automatically_derived]
        unsafe impl #params #private::DeviceCopy for #ident #arguments #bounds {}

        // In an `impl`, because a field's type may say `Self`.
        const _: () = {
            #[allow(dead_code)]
            trait __Fields {
                fn check();
            }
            impl #params __Fields for #ident #arguments #bounds {
                fn check() {
                    #(#checks)*
                }
            }
        };
    }
}
