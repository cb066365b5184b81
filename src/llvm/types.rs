//! Types and constants, to and from LLVM's.

use llvm_sys::LLVMTypeKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef, LLVMTypeRef, LLVMValueRef};

use super::ffi;
use crate::hash::HashMap;
use crate::ir::{Constant, Format, Int, Lane, Scalar, Type};

/// The types of one module. It must not outlive the module, and takes only that module's objects.
pub struct Types {
    module: LLVMModuleRef,
    context: LLVMContextRef,
    /// Whether the function at hand has the usual floating-point environment.
    pub models_floats: bool,
    known: HashMap<(LLVMTypeRef, bool), Type>,
    /// By the number in `Scalar::Other`.
    others: Vec<LLVMTypeRef>,
}

impl Types {
    pub unsafe fn new(module: LLVMModuleRef) -> Self {
        let context = unsafe { LLVMGetModuleContext(module) };
        Self { module, context, models_floats: true, known: HashMap::default(), others: Vec::new() }
    }

    pub unsafe fn of_value(&mut self, value: LLVMValueRef) -> Type {
        unsafe { self.read(LLVMTypeOf(value)) }
    }

    unsafe fn read(&mut self, raw: LLVMTypeRef) -> Type {
        if let Some(&ty) = self.known.get(&(raw, self.models_floats)) {
            return ty;
        }
        let ty = unsafe { self.read_modelled(raw) }.unwrap_or_else(|| {
            self.others.push(raw);
            Type { scalar: Scalar::Other(self.others.len() as u32 - 1), lanes: 0 }
        });
        self.known.insert((raw, self.models_floats), ty);
        ty
    }

    unsafe fn read_modelled(&mut self, raw: LLVMTypeRef) -> Option<Type> {
        unsafe {
            match LLVMGetTypeKind(raw) {
                LLVMIntegerTypeKind => Some(Type::int(LLVMGetIntTypeWidth(raw))),
                LLVMHalfTypeKind if self.models_floats => Some(Type::float(Format::Half)),
                LLVMBFloatTypeKind if self.models_floats => Some(Type::float(Format::BFloat)),
                LLVMFloatTypeKind if self.models_floats => Some(Type::float(Format::Single)),
                LLVMDoubleTypeKind if self.models_floats => Some(Type::float(Format::Double)),
                kind @ (LLVMVectorTypeKind | LLVMScalableVectorTypeKind) => {
                    let count = Some(LLVMGetVectorSize(raw)).filter(|&count| count < Type::SCALABLE)?;
                    let scale = if kind == LLVMVectorTypeKind { 0 } else { Type::SCALABLE };
                    Some(self.read(LLVMGetElementType(raw)).with_lanes(count + scale))
                }
                LLVMPointerTypeKind => {
                    let bits = ffi::eqopt_address_bits(self.module, raw) as u16;
                    let scalar = Scalar::Ptr { space: LLVMGetPointerAddressSpace(raw), bits };
                    (bits != 0).then_some(Type { scalar, lanes: 0 })
                }
                LLVMStructTypeKind if LLVMCountStructElementTypes(raw) == 2 => {
                    let first = LLVMStructGetTypeAtIndex(raw, 0);
                    if LLVMGetTypeKind(first) == LLVMStructTypeKind {
                        return None;
                    }
                    let first = self.read_modelled(first).filter(|first| first.is_int())?;
                    let checked = Type { scalar: Scalar::Checked(first.width()), ..first };
                    (self.write(checked) == raw).then_some(checked)
                }
                _ => ffi::eqopt_is_valueless(raw).then_some(Type::VOID),
            }
        }
    }

    pub fn write(&self, ty: Type) -> LLVMTypeRef {
        // SAFETY: the context is alive, and so is every type in it.
        unsafe {
            let scalar = match ty.scalar {
                Scalar::Int(width) => LLVMIntTypeInContext(self.context, width),
                Scalar::Ptr { space, .. } => LLVMPointerTypeInContext(self.context, space),
                Scalar::Float(Format::Half) => LLVMHalfTypeInContext(self.context),
                Scalar::Float(Format::BFloat) => LLVMBFloatTypeInContext(self.context),
                Scalar::Float(Format::Single) => LLVMFloatTypeInContext(self.context),
                Scalar::Float(Format::Double) => LLVMDoubleTypeInContext(self.context),
                Scalar::Other(number) => self.others[number as usize],
                Scalar::Void | Scalar::Memory => LLVMVoidTypeInContext(self.context),
                Scalar::Checked(width) => {
                    let mut fields = [width, 1].map(|width| self.write(ty.with_width(width)));
                    return LLVMStructTypeInContext(self.context, fields.as_mut_ptr(), 2, 0);
                }
            };
            let vector_of = if ty.is_scalable() { LLVMScalableVectorType } else { LLVMVectorType };
            if ty.is_vector() { vector_of(scalar, ty.lane_count() as u32) } else { scalar }
        }
    }

    pub fn write_constant(&self, ty: Type, constant: &Constant) -> LLVMValueRef {
        // SAFETY: each constant is built at the type that its lanes have.
        unsafe {
            match constant {
                Constant::Splat(lane @ Lane::Int(_)) if ty.is_vector() => {
                    ffi::eqopt_splat(self.write(ty), self.write_lane(ty.element(), lane))
                }
                Constant::Splat(lane) => self.write_lane(ty, lane),
                Constant::Lanes(lanes) => {
                    let mut lanes: Vec<_> =
                        lanes.iter().map(|lane| self.write_lane(ty.element(), lane)).collect();
                    LLVMConstVector(lanes.as_mut_ptr(), ty.lanes)
                }
            }
        }
    }

    unsafe fn write_lane(&self, ty: Type, lane: &Lane) -> LLVMValueRef {
        let raw = self.write(ty);
        unsafe {
            match lane {
                Lane::Poison => LLVMGetPoison(raw),
                Lane::Undef => LLVMGetUndef(raw),
                Lane::Int(int) if int.is_zero() => LLVMConstNull(raw),
                Lane::Int(_) if ty.is_float() => {
                    LLVMConstBitCast(self.write_lane(Type::int(ty.width()), lane), raw)
                }
                Lane::Int(_) if ty.is_ptr() => {
                    LLVMConstIntToPtr(self.write_lane(Type::int(ty.width()), lane), raw)
                }
                Lane::Int(int) => {
                    let words = int.words();
                    LLVMConstIntOfArbitraryPrecision(raw, words.len() as u32, words.as_ptr())
                }
            }
        }
    }
}

pub unsafe fn read_int(int: LLVMValueRef, width: u32) -> Int {
    let words = unsafe { std::slice::from_raw_parts(ffi::eqopt_int_words(int), width.div_ceil(64) as usize) };
    match *words {
        [word] => Int::new(width, word.into()),
        _ => Int::from_words(width, words),
    }
}

/// `None` for a constant that is a symbol.
pub unsafe fn read_constant(raw: LLVMValueRef, ty: Type) -> Option<Constant> {
    unsafe {
        if !ty.is_vector() || LLVMIsUndef(raw) != 0 {
            return read_lane(raw, ty).map(Constant::Splat);
        }
        let splat = ffi::eqopt_splat_value(raw);
        if !splat.is_null() {
            return read_lane(splat, ty).map(Constant::Splat);
        }
        if ty.is_scalable() {
            return None;
        }
        let lanes = (0..ty.lanes).map(|index| {
            let lane = LLVMGetAggregateElement(raw, index);
            if lane.is_null() { None } else { read_lane(lane, ty) }
        });
        lanes.collect::<Option<Vec<Lane>>>().map(Constant::from_lanes)
    }
}

unsafe fn read_lane(raw: LLVMValueRef, ty: Type) -> Option<Lane> {
    unsafe {
        if !LLVMIsAConstantInt(raw).is_null() && ty.is_int() {
            Some(Lane::Int(read_int(raw, ty.width())))
        } else if !LLVMIsAConstantFP(raw).is_null() && ty.is_float() {
            Some(Lane::Int(Int::new(ty.width(), ffi::eqopt_float_bits(raw).into())))
        } else if LLVMIsPoison(raw) != 0 {
            Some(Lane::Poison)
        } else if LLVMIsUndef(raw) != 0 {
            Some(Lane::Undef)
        } else {
            (ty.is_ptr() && LLVMIsNull(raw) != 0).then(|| Lane::Int(Int::zero(ty.width())))
        }
    }
}
