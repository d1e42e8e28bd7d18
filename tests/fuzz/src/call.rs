//! Functions, closures, trait objects and function pointers.

use std::mem;

use crate::statement::Form;
use crate::types::{Type, U32, U64, list};
use crate::{Choices, Generator, Scope};

/// How deep a recursive function goes, and how many calls that makes if it calls itself twice.
const DEPTH: usize = 4;
const CALLS: usize = 1 << DEPTH;

pub const INLINE: &[&str] = &[
    "",
    "#[inline]\n",
    "#[inline(always)]\n",
    "#[inline(never)]\n",
    "#[inline(never)]\n",
    "#[cold]\n",
];

const CALLABLES: Choices<Form> = &[
    (4, Generator::closure),
    (2, Generator::mutating_closure),
    (4, Generator::procedure),
    (2, Generator::function_pointer),
    (2, Generator::trait_object),
    (2, Generator::recursion),
];

/// Something that an expression may call, with no effect but a panic.
#[derive(Clone)]
pub struct Callable {
    name: String,
    params: Vec<Param>,
    result: Type,
    /// The most times that one call runs any statement.
    runs: usize,
}

#[derive(Clone)]
enum Param {
    Value(Type),
    Reference(Type),
}

impl Param {
    fn ty(&self) -> String {
        match self {
            Self::Value(ty) => ty.to_string(),
            Self::Reference(ty) => format!("&{ty}"),
        }
    }
}

impl Generator {
    pub fn callable(&mut self) -> Option<String> {
        Some(self.choose(CALLABLES, |this, form| form(this)))
    }

    /// A call of a function or closure, which may be a new function.
    pub fn call(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let known = self.functions.iter().chain(&self.scope.closures);
        let known: Vec<_> = known.filter(|callee| callee.result == *ty).cloned().collect();
        let callee = match self.rng.choice(known) {
            Some(known) => known,
            None if self.fuel > 5 && self.scope.depth < 3 => {
                let params = self.params();
                self.function(params, ty)
            }
            None => return None,
        };
        self.invoke(&callee, depth)
    }

    fn invoke(&mut self, callee: &Callable, depth: u32) -> Option<String> {
        self.scoped(|this| this.repeat(callee.runs))?;
        let args = callee.params.iter().map(|param| match param {
            Param::Value(ty) => self.expression(ty, depth),
            Param::Reference(Type::Sequence(element, None)) => {
                let alike = |ty: &Type| matches!(ty, Type::Sequence(of, _) if of == element);
                let found = self.place(&alike, false).map(|place| place.text);
                let array = Type::Sequence(element.clone(), Some(3));
                format!("&{}", found.unwrap_or_else(|| self.leaf(&array)))
            }
            Param::Reference(ty) => format!("&{}", self.leaf(ty)),
        });
        Some(format!("{}({})", callee.name, list(args)))
    }

    /// Calls something at once, so that it is used, and lets later expressions call it too.
    fn introduce(&mut self, callee: Callable) -> String {
        let call = self.invoke(&callee, 0).expect("it was written for this scope");
        self.scope.closures.push(callee);
        format!("h = {call}.digest(h);\n")
    }

    /// Parameters, the first of which is an integer.
    fn params(&mut self) -> Vec<Param> {
        let mut params = vec![Param::Value(self.integer_type())];
        for _ in 0..self.rng.usize(..=2) {
            params.push(match self.sequence(false) {
                Some(sequence) if self.chance(25) => {
                    Param::Reference(Type::Sequence(sequence.element().into(), None))
                }
                _ if self.chance(25) => Param::Reference(self.any_type()),
                _ => Param::Value(self.any_type()),
            });
        }
        params
    }

    /// Declares parameters. Gives their list, and the statements that start `h` from them.
    fn bind_params(&mut self, params: &[Param]) -> (String, String) {
        let start = self.scope.variables.len();
        let declared = list(params.iter().map(|param| match param {
            Param::Value(ty) => format!("{}: {ty}", self.bind(ty.clone(), false)),
            Param::Reference(ty) => format!("{}: &{ty}", self.bind_reference(ty.clone(), false)),
        }));
        (declared, format!("let mut h = 1u64;\n{}", self.observe_from(start)))
    }

    /// Writes a function's body, in a scope of its own. Also gives how often it repeats anything.
    pub fn within_function<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (T, usize) {
        let Scope { runs, depth, .. } = self.scope;
        let outer = mem::replace(&mut self.scope, Scope { runs, depth, ..Scope::default() });
        let most = mem::replace(&mut self.max_runs, runs);
        let written = write(self);
        self.scope = outer;
        let inner = self.max_runs;
        self.max_runs = most.max(inner);
        (written, inner.div_ceil(runs))
    }

    /// The statements and result of a function.
    fn body(&mut self, result: &Type) -> String {
        self.scope.returns = Some(result.clone());
        let statements = if self.chance(70) { self.statements() } else { String::new() };
        self.scope.depth += 1;
        format!("{statements}{}\n", self.result(result))
    }

    fn function(&mut self, params: Vec<Param>, result: &Type) -> Callable {
        let (name, inline) = (self.name("f"), self.pick(INLINE));
        let caller = if self.chance(15) { "#[track_caller]\n" } else { "" };
        let (item, runs) = self.within_function(|this| {
            let (declared, start) = this.bind_params(&params);
            let body = this.body(result);
            format!("{inline}{caller}fn {name}({declared}) -> {result} {{\n{start}{body}}}\n")
        });
        self.items.push(item);
        let callable = Callable { name, params, result: result.clone(), runs };
        self.functions.push(callable.clone());
        callable
    }

    /// A closure, or a `dyn Fn` that is one of two.
    fn closure(&mut self) -> Option<String> {
        let (params, result, name) = (self.params(), self.any_type(), self.name("c"));
        let (first, mut runs) = self.closure_value(&params, &result);
        let mut text = format!("let {name} = {first};\n");
        if self.chance(40) {
            let (second, more) = self.closure_value(&params, &result);
            let (types, condition) = (list(params.iter().map(Param::ty)), self.condition());
            runs = runs.max(more);
            text += &format!(
                "let other = {second};\n\
                 let {name}: &dyn Fn({types}) -> {result} = if {condition} {{ &{name} }} else {{ &other }};\n"
            );
        }
        Some(text + &self.introduce(Callable { name, params, result, runs }))
    }

    fn closure_value(&mut self, params: &[Param], result: &Type) -> (String, usize) {
        // Moving a reference could move a `&mut` that is only frozen for now.
        let moves = self.chance(50);
        let mut captured = self.scope.variables.clone();
        captured.retain(|variable| !(variable.mutable || moves && variable.text.starts_with("(*")));
        self.within_function(|this| {
            this.scope.variables = captured;
            let (declared, start) = this.bind_params(params);
            let (keyword, body) = (if moves { "move " } else { "" }, this.body(result));
            format!("{keyword}|{declared}| -> {result} {{\n{start}{body}}}")
        })
    }

    /// A closure that assigns to what it captures, called twice.
    fn mutating_closure(&mut self) -> Option<String> {
        let ty = self.any_type();
        let args = self.fill("($T, $T)", &ty, 0);
        let calls = self.pick(&["c(args.0);\nc(args.1);", "twice(&mut c, args);"]);
        self.scoped(|this| {
            this.repeat(2)?;
            (this.scope.labels, this.scope.returns) = Default::default();
            let (param, body) = (this.bind(ty.clone(), false), this.block());
            Some(format!(
                "{{\nlet args = {args};\nlet mut c = |{param}: {ty}| {body};\n{calls}\n}}\n"
            ))
        })
    }

    /// A function that assigns through a `&mut`.
    fn procedure(&mut self) -> Option<String> {
        let target = self.place(&|_| true, true)?;
        let (name, inline, ty) = (self.name("f"), self.pick(INLINE), &target.ty);
        let (item, _) = self.within_function(|this| {
            let reference = this.bind_reference(ty.clone(), true);
            this.scope.returns = Some(U64);
            let body = this.statements() + &this.statements();
            format!(
                "{inline}fn {name}(mut h: u64, {reference}: &mut {ty}) -> u64 {{\n{body}h\n}}\n"
            )
        });
        self.items.push(item);
        Some(format!("h = {name}(h, &mut {});\n", target.text))
    }

    fn function_pointer(&mut self) -> Option<String> {
        let (params, result, name) = (self.params(), self.any_type(), self.name("p"));
        let [first, second] = [(); 2].map(|()| self.function(params.clone(), &result));
        let ty = format!("fn({}) -> {result}", list(params.iter().map(Param::ty)));
        let runs = first.runs.max(second.runs);
        let (first, second) = (first.name, second.name);
        let chosen = if self.chance(50) {
            format!("if {} {{ {first} }} else {{ {second} }}", self.condition())
        } else {
            let table = self.name("FUNCTIONS");
            self.items.push(format!("static {table}: [{ty}; 3] = [{first}, {second}, {first}];\n"));
            format!("{table}[{}]", self.index("3"))
        };
        let call = self.introduce(Callable { name: name.clone(), params, result, runs });
        Some(format!("let {name}: {ty} = {chosen};\n{call}"))
    }

    fn trait_object(&mut self) -> Option<String> {
        let (params, result) = (self.params(), self.any_type());
        let (name, object) = (self.name("Trait"), self.name("d"));
        let types = [Type::Tuple(vec![self.any_type(), U32]), self.named_type()];
        let unnamed = list(params.iter().map(|param| format!("_: {}", param.ty())));
        self.items.push(format!("trait {name} {{\nfn apply(&self, {unnamed}) -> {result};\n}}\n"));
        let mut runs = 1;
        for ty in &types {
            let (item, more) = self.within_function(|this| {
                let (declared, start) = this.bind_params(&params);
                this.declare("(*self)", ty.clone(), false);
                format!(
                    "impl {name} for {ty} {{\nfn apply(&self, {declared}) -> {result} {{\n\
                     {start}h = (*self).digest(h);\n{}}}\n}}\n",
                    this.body(&result)
                )
            });
            self.items.push(item);
            runs = runs.max(more);
        }
        let (values, condition) = (list(types.iter().map(|ty| self.leaf(ty))), self.condition());
        let call =
            self.introduce(Callable { name: format!("{object}.apply"), params, result, runs });
        Some(format!(
            "let {object} = ({values});\n\
             let {object}: &dyn {name} = if {condition} {{ &{object}.0 }} else {{ &{object}.1 }};\n{call}"
        ))
    }

    fn recursion(&mut self) -> Option<String> {
        let (params, result) = (self.params(), self.any_type());
        let (name, inline) = (self.name("f"), self.pick(INLINE));
        let callee = Callable { name: name.clone(), params, result: result.clone(), runs: 1 };
        let call = |this: &mut Self, depth: &str| {
            let call = this.invoke(&callee, 0).expect("it has no loop");
            format!("h = {}.digest(h);\n", call.replacen('(', &format!("({depth}, "), 1))
        };
        let (item, _) = self.within_function(|this| {
            this.repeat(CALLS)?;
            let (declared, start) = this.bind_params(&callee.params);
            let mut calls = call(this, "depth - 1");
            if this.chance(40) {
                calls += &call(this, "depth / 2");
            }
            Some(format!(
                "{inline}fn {name}(depth: usize, {declared}) -> {result} {{\n\
                 {start}if depth > 0 {{\n{calls}}}\n{}}}\n",
                this.body(&result)
            ))
        });
        self.items.push(item?);
        Some(call(self, &format!("h as usize % {DEPTH}")))
    }
}
