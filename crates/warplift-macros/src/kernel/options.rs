//! Reads the arguments of `#[kernel(..)]`.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::token::Bracket;
use syn::{GenericParam, Generics, LitStr, Token, Type, bracketed, parenthesized};
use warplift_abi::target;

use crate::syntax::{self, Errors};

const USAGE: &str = "`#[kernel]` takes `launch_context = NAME`, `unchecked_indexing`, `no_fmad`, \
                     `fmad_in_dependencies`, `dependent_launch`, `target = \"NAME\"`, and, \
                     for a kernel with one type parameter, a list of types";

#[derive(Default)]
pub struct Options {
    /// The listed instances, each with the suffix of its entry's name.
    pub instances: Vec<(Type, String)>,
    pub launch_context: Option<Ident>,
    pub unchecked_indexing: bool,
    pub no_fmad: bool,
    pub fmad_in_dependencies: bool,
    pub dependent_launch: bool,
    /// Only Warplift's own kernels have this.
    pub pauses: bool,
    /// The targets that it is marked for, if it is.
    pub targets: Option<u32>,
    /// Set for a kernel in a `#[cuda_module]`.
    pub module: Option<Member>,
}

/// What `#[cuda_module]` tells a kernel: the names to use where the usual ones are taken.
#[derive(Default)]
pub struct Member {
    pub checked: Option<Ident>,
    pub function: Option<Ident>,
}

impl Options {
    pub fn read(arguments: TokenStream, generics: &Generics, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        errors.take((|input: ParseStream| options.parse(input)).parse2(arguments));
        let params = Vec::from_iter(&generics.params);
        if let Some((first, _)) = options.instances.first()
            && !matches!(params[..], [GenericParam::Type(_)])
        {
            errors.add(first, USAGE);
            options.instances.clear();
        }
        options
    }

    fn parse(&mut self, input: ParseStream) -> syn::Result<()> {
        let mut seen = Vec::new();
        while !input.is_empty() {
            let start = input.span();
            let word = input.cursor().ident().map(|(word, _)| word.to_string());
            let key = match word.as_deref() {
                Some(
                    word @ ("__module"
                    | "__pauses"
                    | "launch_context"
                    | "unchecked_indexing"
                    | "no_fmad"
                    | "fmad_in_dependencies"
                    | "dependent_launch"
                    | "target"),
                ) => {
                    input.parse::<Ident>()?;
                    self.option(word, input)?;
                    word.to_owned()
                }
                _ if input.peek2(Token![=]) => return Err(input.error(USAGE)),
                _ => {
                    let ty: Type = input.parse().map_err(|_| syn::Error::new(start, USAGE))?;
                    let suffix = suffix(&ty);
                    self.instances.push((ty, suffix.clone()));
                    suffix
                }
            };
            if seen.contains(&key) {
                self.instances.pop_if(|(_, suffix)| *suffix == key);
                return Err(syn::Error::new(start, format!("`{key}` is given twice")));
            }
            if self.no_fmad && self.fmad_in_dependencies {
                return Err(syn::Error::new(start, "`no_fmad` contradicts `fmad_in_dependencies`"));
            }
            seen.push(key);
            syntax::separator(input).map_err(|_| syn::Error::new(start, USAGE))?;
        }
        Ok(())
    }

    fn option(&mut self, word: &str, input: ParseStream) -> syn::Result<()> {
        match word {
            "unchecked_indexing" => self.unchecked_indexing = true,
            "no_fmad" => self.no_fmad = true,
            "fmad_in_dependencies" => self.fmad_in_dependencies = true,
            "dependent_launch" => self.dependent_launch = true,
            "__pauses" => self.pauses = true,
            "target" => self.targets = Some(targets(input)?),
            "launch_context" => {
                let name = input.parse::<Token![=]>().and_then(|_| input.parse());
                let usage = |error: syn::Error| {
                    syn::Error::new(error.span(), "write `launch_context = NAME`")
                };
                self.launch_context = Some(name.map_err(usage)?);
            }
            _ => {
                let names;
                parenthesized!(names in input);
                self.module = Some(Member { checked: names.parse()?, function: names.parse()? });
            }
        }
        Ok(())
    }
}

/// Reads `= "nvptx"` or `= ["nvptx", "amdgpu"]`.
fn targets(input: ParseStream) -> syn::Result<u32> {
    let start = input.span();
    let names = || -> syn::Result<Vec<LitStr>> {
        input.parse::<Token![=]>()?;
        if !input.peek(Bracket) {
            return Ok(vec![input.parse()?]);
        }
        let list;
        bracketed!(list in input);
        Ok(Punctuated::<LitStr, Token![,]>::parse_terminated(&list)?.into_iter().collect())
    };
    let known = target::names(target::ALL).map(|name| format!("`{name}`"));
    let known = known.collect::<Vec<_>>().join(", ");
    let names = names().ok().filter(|names| !names.is_empty()).ok_or_else(|| {
        let usage = "write `target = \"NAME\"`, or a list of names in brackets";
        syn::Error::new(start, format!("{usage}; the targets are {known}"))
    })?;
    names.iter().try_fold(0, |all, name| {
        let unknown = format!("`{}` is not a target; choose from {known}", name.value());
        Ok(all
            | target::named(&name.value()).ok_or_else(|| syn::Error::new(name.span(), unknown))?)
    })
}

/// What an instance adds to its kernel's name: `f32` for `f32`, and `Pair_u8` for `a::Pair<u8>`.
fn suffix(ty: &Type) -> String {
    fn words(tokens: TokenStream) -> Vec<String> {
        let words = tokens.into_iter().flat_map(|tree| match tree {
            TokenTree::Group(group) => words(group.stream()),
            TokenTree::Ident(ident) => vec![syntax::plain(&ident)],
            TokenTree::Literal(literal) => {
                vec![literal.to_string().replace(|c: char| !c.is_alphanumeric(), "")]
            }
            TokenTree::Punct(_) => Vec::new(),
        });
        words.collect()
    }
    match ty {
        Type::Group(group) => suffix(&group.elem),
        Type::Path(path) => words(path.path.segments.last().to_token_stream()).join("_"),
        _ => words(ty.to_token_stream()).join("_"),
    }
}
