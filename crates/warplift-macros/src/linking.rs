//! What `#[device]` adds so that kernels can call CUDA C++, and be called from it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    Expr, ExprLit, FnArg, ForeignItem, ForeignItemFn, ItemForeignMod, Lit, Meta, Pat, ReturnType,
    Safety, Signature, Type, Visibility, parse_quote,
};

use crate::kernel;
use crate::syntax::{self, Errors, Function, local};

/// Turns each function of a block into a Rust one, so that the host has no symbol to link.
pub fn imports(mut block: ItemForeignMod, errors: &mut Errors) -> TokenStream {
    let mut functions = TokenStream::new();
    block.items.retain(|item| match item {
        ForeignItem::Fn(function) if function.sig.variadic.is_none() => {
            // rustc would say so, but never sees the item.
            if block.unsafety.is_none() && matches!(function.sig.safety, Safety::Safe(_)) {
                errors.add(&function.sig.ident, "a `safe fn` needs an `unsafe extern` block");
            }
            functions.extend(import(function.clone(), errors));
            false
        }
        _ => true,
    });
    quote!(#block #functions)
}

fn import(function: ForeignItemFn, errors: &mut Errors) -> TokenStream {
    let ForeignItemFn { mut attrs, vis, sig, .. } = function;
    let mut symbol = syntax::plain(&sig.ident).into_token_stream();
    attrs.retain_mut(|attr| !take_link_name(&mut attr.meta, &quote!(), &mut symbol, errors));
    for param in syntax::instance_params(&sig.generics) {
        errors.add(param, "a function of another language can't be generic");
    }

    let private = syntax::private();
    let result = local("__result");
    let mut inputs = Vec::new();
    let mut types = Vec::new();
    let mut values = Vec::new();
    for (index, input) in sig.inputs.iter().enumerate() {
        let FnArg::Typed(input) = input else {
            errors.add(input, "a function of another language can't take `self`");
            continue;
        };
        let name = match &*input.pat {
            Pat::Ident(pat) => pat.ident.clone(),
            _ => local(&format!("__argument{index}")),
        };
        let own = &input.attrs;
        let ty = &input.ty;
        let cfgs: Vec<_> = own.iter().filter(|attr| attr.path().is_ident("cfg")).collect();
        inputs.push(quote!(#(#own)* #name: #ty));
        types.push(quote!(#(#cfgs)* #private::linking::Type::of::<#ty>()));
        values.push(quote!(#(#cfgs)* (&raw const #name).cast_mut().cast()));
    }
    let (given, finish) = match &sig.output {
        ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_)) => {
            (quote!(()), quote!(::core::hint::unreachable_unchecked()))
        }
        ReturnType::Type(_, ty) => (quote!(#ty), quote!(#result.assume_init())),
        ReturnType::Default => (quote!(()), quote!()),
    };
    let unsafety = (!matches!(sig.safety, Safety::Safe(_))).then(|| quote!(unsafe));
    let Signature { ident, generics, output, .. } = &sig;
    let bounds = &generics.where_clause;
    let arguments = quote! {
        const {
            &#private::linking::Import {
                magic: #private::descriptor::Magic::IMPORT,
                name: #private::descriptor::Text::new(#symbol),
                types: #private::descriptor::List::new(const {
                    &[#private::linking::Type::of::<#given>(), #(#types),*]
                }),
            }
        },
        [#result.as_mut_ptr().cast::<::core::primitive::u8>(), #(#values),*].as_ptr(),
    };
    // Errors about the symbol point at this call, and a macro's own code has no line but the macro's.
    let marker = Ident::new("__call", ident.span());
    let call = quote_spanned!(ident.span()=> #marker(#arguments));
    let body = quote! {{
        use #private::linking::call as #marker;
        let mut #result = ::core::mem::MaybeUninit::<#given>::uninit();
        unsafe {
            #call;
            #finish
        }
    }};
    quote! {
        #(#attrs)*
        #[inline(always)]
        #[allow(non_snake_case, clippy::inline_always)]
        #[allow(clippy::missing_safety_doc, clippy::too_many_arguments)]
        #vis #unsafety extern "C" fn #ident #generics(#(#inputs),*) #output #bounds #body
    }
}

/// Moves a `link_name` into `symbol`, where it counts if the `cfg` predicates of `conditions` hold.
/// Says whether that was the whole attribute.
fn take_link_name(
    meta: &mut Meta,
    conditions: &TokenStream,
    symbol: &mut TokenStream,
    errors: &mut Errors,
) -> bool {
    if meta.path().is_ident("link_name") {
        match meta.require_name_value().map(|pair| &pair.value) {
            Ok(name @ (Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) | Expr::Macro(_))) => {
                *symbol = quote!(if ::core::cfg!(all(#conditions)) { #name } else { #symbol });
            }
            _ => errors.add(&meta, "the `link_name` of a device function is a string literal"),
        }
        return true;
    }
    if let Some((condition, parts)) = syntax::conditional(meta) {
        let conditions = quote!(#conditions #condition,);
        let kept = parts.into_iter().filter_map(|part| {
            let Ok(mut inner) = syn::parse2(part.clone()) else { return Some(part) };
            (!take_link_name(&mut inner, &conditions, symbol, errors)).then(|| quote!(#inner))
        });
        // rustc warns of a `cfg_attr` with no attribute.
        let kept: Vec<_> = kept.collect();
        *meta = parse_quote!(cfg_attr(#condition, #(#kept),*));
        return kept.is_empty();
    }
    false
}

/// The statement that offers a function to other languages, if it is one that they could call.
///
/// A macro can't see whether the function is in an `impl` block, where it has no plain name and its
/// types may be the block's. So the types are inferred, and the name is looked up in the module,
/// in front of a stand-in.
pub fn export(function: &Function) -> Option<TokenStream> {
    let sig = &function.sig;
    let never = matches!(&sig.output, ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_)));
    let is_plain = matches!(function.vis, Visibility::Public(_))
        && !never
        && sig.asyncness.is_none()
        && syntax::instance_params(&sig.generics).is_empty()
        && kernel::impl_traits(sig).is_empty()
        && !syntax::any_ident(quote!(#sig), &|word| word == "Self" || word == "cfg");
    is_plain.then_some(())?;
    let mut names = String::new();
    for (index, input) in sig.inputs.iter().enumerate() {
        let FnArg::Typed(input) = input else { return None };
        names += &match &*input.pat {
            Pat::Ident(pat) => syntax::plain(&pat.ident) + " ",
            _ => format!("arg{index} "),
        };
    }

    let private = syntax::private();
    let values = local("__values");
    let linking = quote!(#private::linking);
    let text = syntax::plain(&sig.ident);
    let mut name = sig.ident.clone();
    name.set_span(syntax::generated(name.span()));
    let indices: Vec<_> = (1..=sig.inputs.len()).collect();
    let witness = |index| format_ident!("__type{index}", span = Span::mixed_site());
    let witnesses: Vec<_> = indices.iter().map(witness).collect();
    let count = indices.len() + 1;
    Some(quote! {
        const _: () = {
            fn #name(#(#witnesses: ()),*) -> #linking::Associated {
                #linking::Associated
            }
            {
                use self::*;
                const __TYPES: [#linking::Type; #count] = {
                    #(let #witnesses = ::core::marker::PhantomData;)*
                    let #values = || unsafe { #name(#(#linking::any(#witnesses)),*) };
                    [#linking::result(&#values), #(#linking::param(#witnesses)),*]
                };
                unsafe fn __entry(#values: *const *mut ::core::primitive::u8) {
                    unsafe { #linking::give(#values, #name(#(#linking::take(#values, #indices)),*)) }
                }
                #private::describe!(#linking::Export = #linking::Export {
                    magic: #private::descriptor::Magic::EXPORT,
                    name: #private::descriptor::Text::new(#text),
                    module: #private::descriptor::Text::new(::core::module_path!()),
                    params: #private::descriptor::Text::new(#names),
                    types: #private::descriptor::List::new(&__TYPES),
                    entry: __entry,
                });
            }
        };
    })
}
