//! `cuda_launch!` and `cuda_launch_async!`: launches of a kernel that is named by its path.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Path, Token};

use crate::syntax::{self, local, peel};

/// The fields that are expressions. A lazy launch has all but the first.
const FIELDS: [&str; 5] = ["stream", "module", "config", "cluster_dim", "cooperative"];

struct Launch {
    kernel: Path,
    args: Vec<Expr>,
    values: [Option<Expr>; 5],
}

pub fn expand(input: TokenStream, is_lazy: bool) -> TokenStream {
    match (|input: ParseStream| Launch::parse(input, is_lazy)).parse2(input) {
        Ok(launch) => launch.expand(),
        Err(error) => error.to_compile_error(),
    }
}

impl Launch {
    fn parse(input: ParseStream, is_lazy: bool) -> syn::Result<Self> {
        let mut kernel = None;
        let mut args = None;
        let mut values = [const { None }; 5];
        let first = usize::from(is_lazy);
        while !input.is_empty() {
            let (field, _): (Ident, Token![:]) = (input.parse()?, input.parse()?);
            let repeated = match FIELDS.iter().position(|name| field == name) {
                Some(index) if index >= first => values[index].replace(input.parse()?).is_some(),
                _ if field == "kernel" => kernel.replace(input.parse()?).is_some(),
                _ if field == "args" => {
                    let list;
                    syn::bracketed!(list in input);
                    let list = Punctuated::<Expr, Token![,]>::parse_terminated(&list)?;
                    args.replace(Vec::from_iter(list)).is_some()
                }
                _ => {
                    let known = FIELDS[first..].join(", ");
                    let message = format!("the fields of this launch are kernel, args, {known}");
                    return Err(syn::Error::new(field.span(), message));
                }
            };
            if repeated {
                return Err(syn::Error::new(field.span(), format!("`{field}` is given twice")));
            }
            syntax::separator(input)?;
        }
        let missing = |name| syn::Error::new(Span::call_site(), format!("a launch needs `{name}`"));
        if let Some(index) = (first..3).find(|&index| values[index].is_none()) {
            return Err(missing(FIELDS[index]));
        }
        let kernel = kernel.ok_or_else(|| missing("kernel"))?;
        Ok(Self { kernel, args: args.unwrap_or_default(), values })
    }

    fn expand(self) -> TokenStream {
        let Self {
            kernel: mut marker,
            args,
            values: [stream, module, config, cluster, cooperative],
        } = self;
        let private = syntax::private();
        let last = marker.segments.last_mut().expect("a path has a segment");
        last.ident =
            Ident::new(&format!("__{}_CudaKernel", syntax::plain(&last.ident)), last.ident.span());
        if let syn::PathArguments::AngleBracketed(list) = &mut last.arguments {
            list.colon2_token.get_or_insert_default();
        }
        let has_blank = syntax::any_ident(last.arguments.to_token_stream(), &|name| name == "_");

        let mut given = vec![];
        let mut names = vec![];
        let mut witnesses = vec![];
        let mut passed = vec![];
        for (index, arg) in args.iter().enumerate() {
            let name = local(&format!("arg{index}"));
            let (value, make) = match slice(arg) {
                Some((false, buffer)) => (quote!(&#buffer), quote!(shared)),
                Some((true, buffer)) => (quote!(&mut #buffer), quote!(exclusive)),
                None => (quote!(&::core::convert::identity(#arg)), quote!(value)),
            };
            witnesses.push(slice(arg).map_or(quote!(#name), |_| quote!(#private::elements(#name))));
            passed.push(quote!(#private::Arg::#make(#name)));
            given.push(value);
            names.push(name);
        }
        // Without a blank to fill, a slice may be spelt as a pointer and a length.
        let instance = if has_blank || args.iter().any(|arg| matches!(peel(arg), Expr::Closure(_)))
        {
            quote!(#marker::instance(#(#witnesses),*))
        } else {
            quote!(::core::marker::PhantomData::<#marker>)
        };
        let cluster = match cluster {
            Some(sizes) => quote!(::core::option::Option::Some(#sizes)),
            None => quote!(::core::option::Option::None),
        };
        let cooperative = cooperative.map_or(quote!(false), ToTokens::into_token_stream);
        let to = match &stream {
            Some(stream) => quote!(::core::convert::identity::<&#private::CudaStream>(&#stream)),
            None => quote!(#private::Later),
        };
        // A `match` keeps the arguments' temporaries alive. The caller supplies the `unsafe`.
        let launch = quote! {
            match (#(#given,)*) {
                (#(#names,)*) => #private::launch_by_path(
                    #instance, &#module, #to, #config, #cluster, #cooperative, [#(#passed),*],
                ),
            }
        };
        match stream {
            Some(_) => launch,
            None => quote!(#private::AsyncKernelLaunch::<'static>::__new(#launch, ())),
        }
    }
}

/// The buffer in `slice(buffer)` or `slice_mut(buffer)`, and whether it is the second.
fn slice(arg: &Expr) -> Option<(bool, &Expr)> {
    let Expr::Call(call) = peel(arg) else { return None };
    let Expr::Path(function) = &*call.func else { return None };
    let mutable = function.path.is_ident("slice_mut");
    (call.args.len() == 1 && (mutable || function.path.is_ident("slice")))
        .then(|| (mutable, &call.args[0]))
}
