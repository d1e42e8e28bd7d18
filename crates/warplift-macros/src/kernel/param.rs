//! Describes a kernel's parameter: its name, and the type that a launch takes for it.
//!
//! How a parameter is passed is decided by its type alone, through the facade's `Probe`. Spelling
//! only chooses a plain signature for the launch methods, which the probe then checks.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, GenericArgument, Generics, Lifetime, Pat, PatType, PathArguments, Type};

use super::lifetimes;
use crate::syntax;

const PRIMITIVES: [&str; 16] = [
    "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize", "f32",
    "f64", "bool", "char",
];

#[derive(Clone)]
pub struct Param {
    /// Its own name, or `argN` for a pattern.
    pub name: Ident,
    pub ty: Type,
    /// `ty` without the kernel's lifetimes, for the places that do not have them.
    pub anonymous: TokenStream,
    pub cfgs: Vec<Attribute>,
    pub spelling: Spelling,
    /// Whether it is an output whose index space the kernel's body bypasses with `unsafe`.
    pub is_used_raw: bool,
    /// Whether the kernel takes a reference to it, as a `#[grid_constant]`.
    pub is_borrowed: bool,
}

/// What a parameter's type looks like.
#[derive(Clone)]
pub enum Spelling {
    Slice {
        lifetime: Option<Lifetime>,
        element: Type,
        mutable: bool,
    },
    Disjoint {
        lifetime: Option<Lifetime>,
        element: Type,
        space: Option<Box<Type>>,
    },
    Uniform(Type),
    /// A reference to something other than a slice.
    Reference,
    /// A name that may be an alias of any of the others.
    Named,
    Value,
}

/// How a safe launch asks that a parameter be `Send` or `Sync`.
pub enum Crossing {
    /// A predicate on the kernel's generics.
    Bound(TokenStream),
    /// A constant `bool`. A false predicate on a concrete type would be an error in the method
    /// itself, even if nothing called it.
    Test(TokenStream),
}

impl Param {
    pub fn new(earlier: &[Self], param: &PatType, generics: &Generics, body: &Group) -> Self {
        let own = match &*param.pat {
            Pat::Ident(pat) if earlier.iter().all(|other| other.name != pat.ident) => {
                Some(pat.ident.clone())
            }
            _ => None,
        };
        let mut name = own.unwrap_or_else(|| syntax::local(&format!("arg{}", earlier.len())));
        if matches!(&*param.pat, Pat::Ident(pat) if pat.ident == name) {
            name.set_span(syntax::generated(name.span()));
        }
        let cfgs = param.attrs.iter().filter(|attr| attr.path().is_ident("cfg")).cloned().collect();
        let ty = peel(&param.ty).clone();
        let anonymous = anonymous(ty.to_token_stream(), generics);
        let is_used_raw = uses_raw(body, &name);
        let spelling = Spelling::of(&ty, generics);
        Self { name, cfgs, anonymous, spelling, ty, is_used_raw, is_borrowed: false }
    }

    /// The probe that decides how the parameter is passed. `Fallback` must be in scope.
    pub fn probe(&self, private: &TokenStream) -> TokenStream {
        let ty = &self.anonymous;
        quote!(#private::Probe::<#ty>)
    }

    /// The parameter of a raw launch, which does not borrow a buffer for as long as the type says.
    pub fn unbound(&self, generics: &Generics) -> Self {
        let mut ty = self.ty.clone();
        match (&mut ty, &self.spelling) {
            (Type::Reference(reference), Spelling::Slice { .. }) => reference.lifetime = None,
            (Type::Path(path), Spelling::Disjoint { .. }) => {
                let last = path.path.segments.last_mut().map(|last| &mut last.arguments);
                if let Some(PathArguments::AngleBracketed(list)) = last
                    && let Some(GenericArgument::Lifetime(lifetime)) = list.args.first_mut()
                {
                    *lifetime = Lifetime::new("'_", lifetime.span());
                }
            }
            _ => {}
        }
        let spelling = Spelling::of(&ty, generics);
        let anonymous = anonymous(ty.to_token_stream(), generics);
        Self { ty, anonymous, spelling, ..self.clone() }
    }

    /// The number of the way that the parameter is passed, as a const argument.
    pub fn class(&self, private: &TokenStream) -> TokenStream {
        let probe = self.probe(private);
        quote!({ use #private::Fallback as _; #probe::PASSING.class() })
    }

    /// The parameter, as a launch method declares it.
    pub fn input(&self, private: &TokenStream) -> TokenStream {
        let Self { cfgs, name, .. } = self;
        let ty = self.host_type(private);
        quote!(#(#cfgs)* #name: #ty)
    }

    /// What a launch takes for the parameter.
    fn host_type(&self, private: &TokenStream) -> TokenStream {
        let span = syntax::generated(self.ty.span());
        match &self.spelling {
            Spelling::Slice { lifetime, element, mutable } => {
                let mutable = mutable.then(|| quote!(mut));
                quote_spanned!(span=> &#lifetime #mutable #private::DeviceRange<#element>)
            }
            Spelling::Disjoint { lifetime, element, space: None } => {
                quote_spanned!(span=> &#lifetime mut #private::DeviceRange<#element>)
            }
            Spelling::Disjoint { lifetime, element, space: Some(space) } => {
                let lifetime = lifetime.clone().unwrap_or_else(|| Lifetime::new("'_", span));
                quote_spanned!(span=> #private::Output<#lifetime, #element, #space>)
            }
            Spelling::Uniform(value) => value.to_token_stream(),
            Spelling::Named => {
                let ty = &self.ty;
                let class = self.class(private);
                quote_spanned!(span=> #private::Argument<#ty, #class>)
            }
            Spelling::Reference | Spelling::Value => self.ty.to_token_stream(),
        }
    }

    /// What a launch asks of the kernel's generic parameters, on this parameter's account.
    pub fn host_bound(&self, generics: &Generics, private: &TokenStream) -> Option<TokenStream> {
        let is_generic = |ty: &Type| syntax::is_dependent(ty, generics);
        match &self.spelling {
            Spelling::Uniform(ty) if is_generic(ty) => Some(quote!(#ty: #private::KernelScalar)),
            Spelling::Value if is_generic(&self.ty) && !matches!(self.ty, Type::Ptr(_)) => {
                let ty = lifetimes::bounded(&self.ty, private);
                Some(quote!(#ty: #private::Outputs))
            }
            _ => {
                let space = self.open_space(generics)?;
                Some(quote!(<#space as #private::SpaceLayout>::Data: #private::Rows))
            }
        }
    }

    /// The `Send` or `Sync` that a safe launch needs of this parameter, unless its type plainly has it.
    pub fn crossing(&self, generics: &Generics, private: &TokenStream) -> Option<Crossing> {
        let (ty, is_shared) = match &self.spelling {
            Spelling::Slice { element, mutable, .. } => (element, !mutable),
            Spelling::Disjoint { element, .. } | Spelling::Uniform(element) => (element, false),
            // Only `unsafe` code can follow a raw pointer.
            Spelling::Value if matches!(self.ty, Type::Ptr(_)) => return None,
            Spelling::Named => {
                let ty = &self.anonymous;
                let class = self.class(private);
                let probe = self.probe(private);
                return Some(Crossing::Test(quote! {
                    #private::Probe::<#private::Argument<#ty, #class>>::IS_SEND
                        || #private::Probe::<#private::Argument<#ty, #class>>::CROSSES
                        || ::core::matches!(#probe::KIND, #private::descriptor::ParamKind::Pointer)
                }));
            }
            Spelling::Reference | Spelling::Value => (&self.ty, false),
        };
        if PRIMITIVES.contains(&&*ty.to_token_stream().to_string()) {
            return None;
        }
        let (bound, test) = match self.spelling {
            _ if is_shared => (quote!(::core::marker::Sync), quote!(IS_SYNC)),
            Spelling::Value => {
                (quote!(#private::Outputs<Sent: ::core::marker::Send>), quote!(IS_SEND))
            }
            _ => (quote!(::core::marker::Send), quote!(IS_SEND)),
        };
        Some(if syntax::is_dependent(ty, generics) {
            let ty = lifetimes::bounded(ty, private);
            Crossing::Bound(quote!(#ty: #bound))
        } else {
            let ty = anonymous(ty.to_token_stream(), generics);
            Crossing::Test(quote!(#private::Probe::<#ty>::#test))
        })
    }

    /// A test of whether the kernel may borrow a slice for `'static`, unless it plainly does not.
    pub fn is_static(&self, generics: &Generics, private: &TokenStream) -> Option<TokenStream> {
        let may_be_static = |name: &Ident| lifetimes::may_be_static(name, generics);
        match &self.spelling {
            Spelling::Slice { lifetime, .. } | Spelling::Disjoint { lifetime, .. } => {
                may_be_static(&lifetime.as_ref()?.ident).then(|| quote!(true))
            }
            Spelling::Named if lifetimes::any(&self.ty, &may_be_static) => Some(quote!(true)),
            Spelling::Named => {
                let ty = &self.anonymous;
                Some(quote!(#private::is_static::<#ty, fn(#ty)>()))
            }
            _ => None,
        }
    }

    /// Whether it is a value that may borrow a buffer, other than by being a type parameter.
    pub fn may_hold_view(&self, generics: &Generics) -> bool {
        let spelt = self.ty.to_token_stream().to_string();
        matches!(self.spelling, Spelling::Named | Spelling::Value)
            && !matches!(self.ty, Type::Ptr(_))
            && !PRIMITIVES.contains(&&*spelt)
            && generics.type_params().all(|param| param.ident != spelt)
    }

    /// The index space of a `DisjointSlice`, if a type parameter chooses it.
    pub fn open_space(&self, generics: &Generics) -> Option<&Type> {
        let Spelling::Disjoint { space: Some(space), .. } = &self.spelling else { return None };
        let Type::Path(path) = &**space else { return None };
        let is_open = match &path.qself {
            Some(qself) => syntax::is_dependent(&qself.ty, generics),
            None => syntax::is_dependent(&path.path.segments[0].ident, generics),
        };
        is_open.then_some(space)
    }
}

impl Spelling {
    fn of(ty: &Type, generics: &Generics) -> Self {
        match ty {
            Type::Reference(reference) => match peel(&reference.elem) {
                Type::Slice(slice) => Self::Slice {
                    lifetime: reference.lifetime.clone(),
                    element: (*slice.elem).clone(),
                    mutable: reference.mutability.is_some(),
                },
                _ => Self::Reference,
            },
            Type::Path(path) => {
                let last = path.path.segments.last().expect("a path has a segment");
                let mut lifetime = None;
                let mut types = Vec::new();
                if let PathArguments::AngleBracketed(list) = &last.arguments {
                    for argument in &list.args {
                        match argument {
                            GenericArgument::Lifetime(found) => lifetime = Some(found.clone()),
                            GenericArgument::Type(found) => types.push(peel(found).clone()),
                            _ => {}
                        }
                    }
                }
                let mut types = types.into_iter();
                match (last.ident.to_string().as_str(), types.next()) {
                    ("DisjointSlice", Some(element)) => {
                        Self::Disjoint { lifetime, element, space: types.next().map(Box::new) }
                    }
                    ("Uniform", Some(value)) => Self::Uniform(value),
                    (name, _) if PRIMITIVES.contains(&name) => Self::Value,
                    // A const argument can't depend on generics, so such a type is not looked into.
                    _ if syntax::is_dependent(ty, generics) => Self::Value,
                    _ => Self::Named,
                }
            }
            Type::Macro(_) if !syntax::is_dependent(ty, generics) => Self::Named,
            _ => Self::Value,
        }
    }
}

/// Whether `group` calls a method of the output `name` that reaches any thread's elements, or makes
/// a witness by hand.
fn uses_raw(group: &Group, name: &Ident) -> bool {
    let trees = Vec::from_iter(group.stream());
    (0..trees.len()).any(|at| match &trees[at..] {
        [TokenTree::Group(inner), ..] => uses_raw(inner, name),
        [TokenTree::Ident(receiver), dot, TokenTree::Ident(method), ..] => {
            receiver == name
                && syntax::is_punct(dot, '.')
                && (method == "get_unchecked_mut" || method == "as_mut_ptr")
        }
        [TokenTree::Ident(ty), _, _, TokenTree::Ident(function), ..] => {
            ty == "ThreadIndex" && (function == "new_unchecked" || function == "at_unchecked")
        }
        _ => false,
    })
}

pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        _ => ty,
    }
}

/// `tokens` with `'_` for each lifetime that `generics` declare.
fn anonymous(tokens: TokenStream, generics: &Generics) -> TokenStream {
    let is_declared = |name: &Ident| generics.lifetimes().any(|own| own.lifetime.ident == *name);
    let mut after_quote = false;
    let trees = tokens.into_iter().map(|tree| {
        let is_lifetime = std::mem::replace(&mut after_quote, syntax::is_punct(&tree, '\''));
        match tree {
            TokenTree::Ident(name) if is_lifetime && is_declared(&name) => {
                Ident::new("_", name.span()).into()
            }
            TokenTree::Group(group) => {
                syntax::refill(&group, anonymous(group.stream(), generics)).into()
            }
            other => other,
        }
    });
    trees.collect()
}
