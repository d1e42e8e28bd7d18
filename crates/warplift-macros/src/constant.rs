//! `#[constant]`: asks for a static to live in constant memory, and writes its setters.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ItemStatic, StaticMutability, parse_quote};

use crate::syntax::{self, Errors, local};

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let arguments = Vec::from_iter(arguments);
    let in_module = arguments.first().is_some_and(|tree| tree.to_string() == "__module");
    // `#[cuda_module]` adds three trees: the tag, its parentheses and a comma.
    let own = &arguments[if in_module { arguments.len().min(3) } else { 0 }..];
    if !own.is_empty() {
        errors.add(quote!(#(#own)*), "`#[constant]` takes no arguments");
    }
    let Ok(mut storage) = syn::parse2::<ItemStatic>(item.clone()) else {
        let message = "`#[constant]` goes on a `static` of type `ConstantMemory<T>`";
        errors.take::<()>(Err(syn::Error::new(Span::call_site(), message)));
        return quote!(#errors #item);
    };
    for twin in storage.attrs.extract_if(.., |attr| syntax::ends_with(attr.path(), "constant")) {
        errors.add(twin, "this static already has `#[constant]`");
    }
    if let StaticMutability::Mut(token) = storage.mutability {
        errors.add(
            token,
            "kernels can't write constant memory: drop `mut`, and set it from the host",
        );
        storage.mutability = StaticMutability::None;
    }

    let private = syntax::private();
    // Only where the type is written out can a trait's constant stand in for the inherent one.
    if let Expr::Path(initial) = &*storage.expr
        && let [.., owner, last] = Vec::from_iter(&initial.path.segments)[..]
        && (owner.ident == "ConstantMemory" && last.ident == "UNINIT")
    {
        let ty = &storage.ty;
        storage.expr = parse_quote!({
            #[allow(unused_imports)]
            use #private::ZeroedElement as _;
            <#ty>::#last
        });
    }

    let (name, ty) = (&storage.ident, &storage.ty);
    let marker = syntax::derived("__", name, "_CudaConstant");
    let span = syntax::generated(ty.span());
    let placed = syntax::placed(&private, span);
    let descriptor = quote_spanned!(span=> {
        #[allow(unused_imports)]
        use #placed::ElementConstant as _;
        #placed::holds_element(#placed::ConstantProbe::<#ty>::TO_CHECK);
        #placed::constant::<#marker, #ty>(&raw const #name)
    });
    let setters = in_module.then(|| setters(&storage, &marker));
    quote! {
        #errors
        #storage
        #[allow(dead_code)]
        struct #marker;
        #private::describe!(#private::descriptor::Constant = #descriptor);
        #setters
    }
}

fn setters(storage: &ItemStatic, marker: &Ident) -> TokenStream {
    let (private, name, ty) = (syntax::private(), &storage.ident, &storage.ty);
    let base = format!("set_{}", syntax::plain(name).to_lowercase());
    let ordered = Ident::new(&base, syntax::generated(name.span()));
    let blocking = syntax::derived("", &ordered, "_blocking");
    let (stream, value) = (local("stream"), local("value"));
    let input = quote!(#value: &<#ty as #private::Constant>::Value);
    let result = quote!(::core::result::Result<(), #private::DriverError>);
    quote! {
        impl LoadedModule {
            /// Sets the constant, in order with the stream's other work.
            pub fn #ordered(&self, #stream: &#private::CudaStream, #input) -> #result {
                let #stream = ::core::option::Option::Some(#stream);
                unsafe { self.__kernels.set::<#marker, _>(&#name, #stream, #value) }
            }

            /// Sets the constant, and returns once that is done.
            pub fn #blocking(&self, #input) -> #result {
                unsafe { self.__kernels.set::<#marker, _>(&#name, ::core::option::Option::None, #value) }
            }
        }
    }
}
