//! Whether a constant is well formed, and suits its place.

use gcnls_source::Code;

use super::Context;
use crate::brig::write::integer_bits;
use crate::module::{Image, Operand, Span, Value};
use crate::table::modifiers::{LARGEST_ALIGNMENT, power_code};
use crate::types::Type;
use crate::words::{Addressing, ChannelOrder, Coordinates, Geometry};
use crate::{Checked, Diagnostic, Problems, ensure, problem};

/// What a message calls a value.
pub(super) fn describe(value: &Value) -> String {
    match value {
        Value::Register(register) => format!("`{register}`"),
        Value::Wavesize => "`WAVESIZE`".into(),
        Value::Integer(_) => "an integer".into(),
        Value::Constant(own, _) => format!("a constant of type {own}"),
        Value::Vector(elements) => format!("a vector of {}", elements.len()),
        Value::Address(_) => "an address".into(),
        Value::Name(_) => "a name".into(),
        Value::Names(_) => "a list of names".into(),
        Value::Text(_) => "a string".into(),
        Value::Image(image) => format!("a constant of type {}", image.access),
        Value::Sampler(_) => "a sampler".into(),
        Value::Handles(element, _) => format!("a constant of type {}", element.array()),
        Value::Aggregate(_) => "an aggregate".into(),
        Value::Align(_) => "an alignment".into(),
    }
}

pub(crate) fn mismatch(operand: &Operand, place: Type) -> Box<Diagnostic> {
    let example = match place {
        Type::F16 => ", such as `1.0h`".into(),
        Type::F32 => ", such as `1.0f`".into(),
        Type::F64 => ", such as `1.0`".into(),
        _ if place.is_array() && place.element().is_bits() => {
            ", which is an aggregate such as `{u8(1)}`".into()
        }
        _ if place.takes_integer() || place.is_bits() => String::new(),
        _ => format!(", written `{place}(...)`"),
    };
    let message = format!("this is {}, and must be of type {place}{example}", describe(&operand.node));
    problem(Code::Operand, operand.span, message)
}

/// HSAIL cuts an integer to the size of its place. That is worth a word if it fits neither as signed nor as unsigned.
pub(crate) fn warn_if_cut(integer: i128, place: Type, span: Span, problems: &mut Problems) {
    let bits = place.bits();
    // All ones above the kept bits are a negative number, written out in 64 bits.
    let fits = (-(1 << (bits - 1))..1 << bits).contains(&integer)
        || (integer as i64) >> (bits - 1) == -1 && integer > 0;
    if !fits && place != Type::B1 {
        let message =
            format!("{integer} does not fit {place}, and becomes {:#x}", integer_bits(integer, place));
        problems.report(*problem(Code::ChangedConstant, span, message));
    }
}

/// Checks a constant that must be one value of this type.
pub(super) fn check_scalar(context: &mut Context, operand: &Operand, place: Type) -> Checked {
    let suits = match &operand.node {
        Value::Integer(integer) if place.takes_integer() => {
            warn_if_cut(*integer, place, operand.span, &mut context.problems);
            true
        }
        Value::Constant(own, _) if place.is_bits() => {
            !own.is_array() && !own.is_opaque() && own.bits() == place.bits()
        }
        Value::Constant(own, _) => *own == place,
        Value::Image(image) => image.access == place,
        Value::Sampler(_) => place == Type::SAMP,
        _ => false,
    };
    match suits {
        true if place.is_bits() => check_size(operand),
        true => check_form(context, operand),
        false => Err(mismatch(operand, place)),
    }
}

fn check_size(operand: &Operand) -> Checked {
    let Value::Constant(own, bytes) = &operand.node else { return Ok(()) };
    let span = operand.span;
    ensure!(
        !own.element().is_bits() && !own.element().is_image_or_sampler(),
        Operand,
        span,
        "bytes cannot have the type {own}"
    );
    let whole = if own.is_array() {
        !bytes.is_empty() && bytes.len() % own.bytes() == 0
    } else {
        bytes.len() == own.bytes()
    };
    ensure!(whole, Operand, span, "a constant of type {own} cannot have {} bytes", bytes.len());
    ensure!(
        !own.element().is_signal() || bytes.iter().all(|&byte| byte == 0),
        Operand,
        span,
        "a signal's constant can only be 0"
    );
    Ok(())
}

/// Checks a constant by itself, as in a pragma.
pub(super) fn check_form(context: &mut Context, operand: &Operand) -> Checked {
    let span = operand.span;
    match &operand.node {
        Value::Constant(own, _) => context.check_type(*own, span).and_then(|()| check_size(operand)),
        Value::Image(image) => context.check_type(image.access, span).and_then(|()| check_image(image, span)),
        Value::Sampler(sampler) => {
            let repeats = matches!(sampler.addressing, Addressing::Repeat | Addressing::MirroredRepeat);
            let allowed = !repeats || sampler.coordinates == Coordinates::Normalized;
            ensure!(allowed, Operand, span, "`{}` needs `coord = normalized`", sampler.addressing);
            context.check_type(Type::SAMP, span)
        }
        Value::Handles(element, elements) => {
            ensure!(
                element.is_image_or_sampler() && !elements.is_empty(),
                Operand,
                span,
                "this must list images or samplers"
            );
            elements.iter().try_for_each(|handle| check_scalar(context, handle, *element))
        }
        Value::Aggregate(elements) => {
            for element in elements {
                match element.node {
                    Value::Constant(..) | Value::Image(_) | Value::Sampler(_) => {
                        check_form(context, element)?
                    }
                    Value::Align(bytes) => check_alignment(bytes, element.span)?,
                    ref other => {
                        ensure!(false, Operand, element.span, "an aggregate cannot hold {}", describe(other))
                    }
                }
            }
            ensure!(
                operand.node.size() > 0,
                Operand,
                span,
                "an aggregate needs a constant, and not only `align`"
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

pub(super) fn check_alignment(bytes: u64, span: Span) -> Checked {
    ensure!(
        power_code(bytes, LARGEST_ALIGNMENT).is_some(),
        OutOfRange,
        span,
        "{bytes} is no power of two up to 256"
    );
    Ok(())
}

fn check_image(image: &Image, span: Span) -> Checked {
    use Geometry::*;
    let Image { geometry, channel_order, access, .. } = *image;
    ensure!(access.is_image(), Operand, span, "an image cannot have the type {access}");
    let needed = [
        true,
        !matches!(geometry, D1 | D1Array | D1Buffer),
        geometry == D3,
        matches!(geometry, D1Array | D2Array | D2ArrayDepth),
    ];
    for ((name, size), needed) in Image::SIZES.into_iter().zip(image.sizes).zip(needed) {
        let verb = if needed { "needs" } else { "has no" };
        ensure!((size > 0) == needed, Operand, span, "an image of geometry {geometry} {verb} `{name}`");
    }
    let depth_order = matches!(channel_order, ChannelOrder::Depth | ChannelOrder::DepthStencil);
    ensure!(
        depth_order == matches!(geometry, D2Depth | D2ArrayDepth),
        Operand,
        span,
        "geometry {geometry} cannot have the channel order {channel_order}: the depth geometries take the depth orders"
    );
    Ok(())
}
