//! Types, and their layout in memory.

use super::api::*;
use super::{Value, context};

/// An LLVM type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(super) Raw);

/// What a type is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    /// An integer of this many bits.
    Int(u32),
    /// An IEEE float of this many bits.
    Float(u32),
    /// A pointer into this address space.
    Pointer(u32),
    /// A struct with this many fields.
    Struct(u32),
    /// This many of an element.
    Array(Type, u64),
    /// This many lanes of an element.
    Vector(Type, u32),
    /// Anything else.
    Other,
}

impl Type {
    /// The result of a function that has none.
    pub fn void() -> Self {
        Self(LLVMVoidTypeInContext(context()))
    }

    /// An integer.
    pub fn int(bits: u32) -> Self {
        Self(LLVMIntTypeInContext(context(), bits))
    }

    /// `f32`.
    pub fn f32() -> Self {
        Self(LLVMFloatTypeInContext(context()))
    }

    /// `f64`.
    pub fn f64() -> Self {
        Self(LLVMDoubleTypeInContext(context()))
    }

    /// The pointer that the host's IR uses.
    pub fn pointer() -> Self {
        Self::pointer_in(0)
    }

    /// A pointer into an address space.
    pub fn pointer_in(space: u32) -> Self {
        Self(LLVMPointerTypeInContext(context(), space))
    }

    /// `[u8; len]`.
    pub fn bytes(len: u64) -> Self {
        Self::int(8).array(len)
    }

    /// An array of this type.
    pub fn array(self, len: u64) -> Self {
        Self(LLVMArrayType2(self.0, len))
    }

    /// A vector of this type.
    pub fn vector(self, lanes: u32) -> Self {
        Self(LLVMVectorType(self.0, lanes))
    }

    /// A struct with natural padding.
    pub fn tuple(fields: &[Type]) -> Self {
        Self(LLVMStructTypeInContext(context(), fields.as_ptr().cast(), fields.len() as _, 0))
    }

    /// The function that gives this type.
    pub fn function(self, params: &[Type]) -> Self {
        Self(LLVMFunctionType(self.0, params.as_ptr().cast(), params.len() as _, 0))
    }

    /// The function that gives this type, and takes these arguments.
    pub fn function_of(self, args: &[Value]) -> Self {
        self.function(&Vec::from_iter(args.iter().map(|arg| arg.ty())))
    }

    /// What it is made of.
    pub fn kind(self) -> TypeKind {
        match LLVMGetTypeKind(self.0) {
            1 => TypeKind::Float(16),
            2 => TypeKind::Float(32),
            3 => TypeKind::Float(64),
            5 => TypeKind::Float(128),
            8 => TypeKind::Int(LLVMGetIntTypeWidth(self.0)),
            10 => TypeKind::Struct(LLVMCountStructElementTypes(self.0)),
            11 => TypeKind::Array(Self(LLVMGetElementType(self.0)), LLVMGetArrayLength2(self.0)),
            12 => TypeKind::Pointer(LLVMGetPointerAddressSpace(self.0)),
            13 => TypeKind::Vector(Self(LLVMGetElementType(self.0)), LLVMGetVectorSize(self.0)),
            _ => TypeKind::Other,
        }
    }

    /// A struct's fields.
    pub fn fields(self) -> Vec<Type> {
        let field = |index| Self(LLVMStructGetTypeAtIndex(self.0, index));
        (0..LLVMCountStructElementTypes(self.0)).map(field).collect()
    }

    /// Whether it is a vector.
    pub fn is_vector(self) -> bool {
        matches!(self.kind(), TypeKind::Vector(..))
    }

    /// Whether it is a pointer.
    pub fn is_pointer(self) -> bool {
        matches!(self.kind(), TypeKind::Pointer(_))
    }

    /// What a function of this type gives.
    pub fn result(self) -> Self {
        Self(LLVMGetReturnType(self.0))
    }

    /// What it takes.
    pub fn params(self) -> Vec<Self> {
        let mut all = vec![std::ptr::null_mut(); LLVMCountParamTypes(self.0) as usize];
        LLVMGetParamTypes(self.0, all.as_mut_ptr());
        all.into_iter().map(Self).collect()
    }
}

/// A module's data layout.
#[derive(Clone, Copy)]
pub struct Layout(pub(super) Raw);

impl Layout {
    /// The distance between two values of a type in an array.
    pub fn size(self, ty: Type) -> u64 {
        LLVMABISizeOfType(self.0, ty.0)
    }

    /// The type and the offset of a field or an element, if `ty` has such parts.
    pub fn part(self, ty: Type, index: i64) -> Option<(Type, i64)> {
        match ty.kind() {
            TypeKind::Struct(_) => Some((
                Type(LLVMStructGetTypeAtIndex(ty.0, index as _)),
                LLVMOffsetOfElement(self.0, ty.0, index as _) as i64,
            )),
            TypeKind::Array(element, _) | TypeKind::Vector(element, _) => {
                Some((element, index.wrapping_mul(self.size(element) as i64)))
            }
            _ => None,
        }
    }
}
