//! `#[cuda_module]`: declares `LoadedModule` and its loaders.
//!
//! It only tags each `#[kernel]` and `#[constant]`, which then adds its own methods. They expand
//! after rustc has applied `cfg`, so nothing here has to imitate that.

mod loaders;
mod names;
mod tags;

use proc_macro2::{Group, Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, Item, Token, Visibility};

use self::names::Names;
use self::tags::{Found, has_attribute};
use crate::syntax::{self, Errors, Function};

/// An inline module.
struct Module {
    attrs: Vec<Attribute>,
    vis: Visibility,
    name: Ident,
    braces: Group,
    inner_attrs: Vec<Attribute>,
    members: Vec<Member>,
}

enum Member {
    Module(Module),
    Function(Box<Function>),
    Other(Box<Item>),
}

impl Parse for Module {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let vis = input.parse()?;
        input.parse::<Token![mod]>()?;
        let name = input.parse()?;
        let braces = syntax::braces(input.parse()?).ok_or_else(|| input.error("expected `{`"))?;
        let contents = |input: ParseStream| {
            let inner_attrs = input.call(Attribute::parse_inner)?;
            let mut members = Vec::new();
            while !input.is_empty() {
                members.push(input.parse()?);
            }
            Ok((inner_attrs, members))
        };
        let (inner_attrs, members) = contents.parse2(braces.stream())?;
        Ok(Self { attrs, vis, name, braces, inner_attrs, members })
    }
}

impl Parse for Member {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Ok(if is_own_module(&input.fork()) {
            Self::Module(input.parse()?)
        } else if input.fork().parse::<Function>().is_ok() {
            Self::Function(input.parse()?)
        } else {
            Self::Other(input.parse()?)
        })
    }
}

/// Whether an inline module comes next, other than one with a `#[cuda_module]` of its own.
fn is_own_module(input: ParseStream) -> bool {
    let attrs = input.call(Attribute::parse_outer).unwrap_or_default();
    input.parse::<Visibility>().is_ok()
        && input.peek(Token![mod])
        && input.peek3(syn::token::Brace)
        && !has_attribute(quote!(#(#attrs)*), "cuda_module")
}

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    if !arguments.is_empty() {
        errors.add(arguments, "`#[cuda_module]` takes no arguments");
    }
    if !(|input: ParseStream| Ok(is_own_module(input) && input.parse::<TokenStream>().is_ok()))
        .parse2(item.clone())
        .unwrap_or(false)
    {
        let message = "`#[cuda_module]` goes once on an inline module: `mod kernels { .. }`";
        errors.take::<()>(Err(syn::Error::new(Span::call_site(), message)));
        return quote!(#errors #item);
    }
    let Some(module) = errors.take(syn::parse2::<Module>(item.clone())) else {
        return quote!(#errors #item);
    };
    let mut found = Found::default();
    let name = module.name.clone();
    let module = module.expand(true, &mut found, &mut errors);
    if !found.kernel && !found.hidden {
        errors.add(name, "this `#[cuda_module]` has no `#[kernel]` function in it");
    }
    quote!(#errors #module)
}

impl Module {
    fn expand(self, is_root: bool, outer: &mut Found, errors: &mut Errors) -> TokenStream {
        let Self { attrs, vis, name, braces, inner_attrs, members } = self;
        let names = Names::of(&members, is_root);
        let mut found = Found::default();
        let mut items = TokenStream::new();
        for member in members {
            items.extend(match member {
                Member::Module(module) => module.expand(false, &mut found, errors),
                Member::Function(function) => {
                    let Function { attrs, vis, sig, body } = *function;
                    let attrs = quote!(#(#attrs)*);
                    let name = &sig.ident;
                    let chosen = has_attribute(attrs.clone(), "kernel")
                        .then(|| names.choose(name, is_root, errors));
                    let attrs =
                        found.tag(attrs, chosen.as_ref().map_or(Some(&quote!()), Option::as_ref));
                    quote!(#attrs #vis #sig #body)
                }
                Member::Other(item) if matches!(*item, Item::Static(_) | Item::Macro(_)) => {
                    found.hidden |= matches!(*item, Item::Macro(_));
                    found.tag(item.to_token_stream(), Some(&quote!()))
                }
                Member::Other(item) => item.to_token_stream(),
            });
        }
        if is_root || found.kernel || found.constant {
            items.extend(loaders::items(is_root, found.contract, &names));
        }
        outer.kernel |= found.kernel;
        outer.constant |= found.constant;
        outer.hidden |= found.hidden;
        outer.contract |= found.contract;
        let contents = syntax::refill(&braces, quote!(#(#inner_attrs)* #items));
        let keyword = Token![mod](name.span());
        quote!(#(#attrs)* #vis #keyword #name #contents)
    }
}
