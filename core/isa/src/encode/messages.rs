//! Puts into words why an instruction cannot be encoded.

use super::EncodeError;
use super::counterparts::counterpart;
use super::fault::{Fault, Reason};
use crate::{
    Family, Feature, Field, Form, Mnemonic, Operand, Processor, Register, Registers, Target, Type, Value,
    Wave,
    code::Constant,
    image,
    layout::{Takes, Variant},
    print::Plain,
    signature::{Attributes, Slot},
    table::{ENTRIES, LAYOUTS},
};

/// `a, b or c`.
fn join<T: ToString>(items: impl IntoIterator<Item = T>, last_word: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, [_, ..])) => format!("{} {last_word} {last}", items[..items.len() - 1].join(", ")),
        _ => items.concat(),
    }
}

fn counted(count: u8, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Mnemonic {
    /// Says that the target lacks the instruction, and which GPUs have it.
    pub fn absence(self, target: &Target) -> String {
        let name = self.name();
        let processor = target.processor;
        if self.exists_on(processor) {
            let other = if target.wave == Wave::W32 { 64 } else { 32 };
            return format!(
                "`{name}` exists only at wave size {other}, and this code is built for {}",
                target.wave.lanes()
            );
        }
        let way_out = match counterpart(name, processor) {
            Some(statements) => format!("it has `{}` for that", statements.join("` followed by `")),
            None => format!("it exists on {}", join(self.gpus(), "and")),
        };
        format!("{processor} has no `{name}`; {way_out}")
    }

    /// The GPUs that have the instruction, with three or more in a row as `gfx900 to gfx909`.
    pub fn gpus(self) -> Vec<String> {
        let real: Vec<_> = Processor::ALL.iter().filter(|processor| !processor.is_generic()).collect();
        let runs = real.chunk_by(|one, next| self.exists_on(one) == self.exists_on(next));
        let spans = runs.filter(|run| self.exists_on(run[0])).flat_map(|run| match run {
            [first, _, .., last] => vec![format!("{first} to {last}")],
            _ => run.iter().map(ToString::to_string).collect(),
        });
        spans.collect()
    }
}

pub(super) fn missing_encoding(target: &Target, mnemonic: Mnemonic, entry: u16) -> String {
    let layouts = ENTRIES[usize::from(entry)].layouts(target.processor.generation());
    let mut suffixes: Vec<_> = layouts.map(|layout| LAYOUTS[usize::from(layout)].variant.suffix()).collect();
    suffixes.dedup();
    let others =
        join(suffixes.iter().filter(|suffix| !suffix.is_empty()).map(|suffix| format!("`{suffix}`")), "or");
    format!("{} has no encoding `{mnemonic}`; leave the suffix out, or write {others}", target.processor)
}

/// What the messages of one fault share.
struct Context<'a> {
    target: &'a Target,
    form: Form,
    /// The operand at fault.
    value: Option<Value>,
    /// The same, as text.
    this: String,
}

impl Fault {
    #[cold]
    pub fn explain(self, target: &Target, form: Form, operands: &[Operand]) -> EncodeError {
        let operand = self.operand.and_then(|index| operands.get(usize::from(index)));
        let this = match operand {
            Some(Operand { value: Value::Pending, .. }) => "a label or a symbol that is defined later".into(),
            Some(Operand { value: Value::List(_), .. }) => "a list".into(),
            Some(operand) => format!("`{}`", Plain(*operand)),
            None => String::new(),
        };
        let context = Context { target, form, value: operand.map(|operand| operand.value), this };
        let is_surplus = matches!(self.reason, Reason::ResultWithLds);
        EncodeError { operand: self.operand, message: context.message(self.reason), is_surplus }
    }
}

impl Context<'_> {
    /// The instruction, with its encoding if it has several.
    fn instruction(&self) -> String {
        let several = self.form.siblings().nth(1).is_some() && !self.form.is_dual();
        match self.form.layout().variant {
            Variant::E64 => format!("`{}`", self.form.name()),
            variant => format!("`{}{}`", self.form.name(), if several { variant.suffix() } else { "" }),
        }
    }

    fn message(&self, reason: Reason) -> String {
        let Context { this, form, .. } = self;
        let gpu = self.target.processor;
        let name = self.instruction();
        match reason {
            Reason::TooMany => format!("{name} has more operands than any instruction takes"),
            Reason::Count { expected, given } => self.count(expected, given),
            Reason::ResultWithLds => {
                format!("with `lds`, {name} writes no register, and LLVM no longer takes one; remove {this}")
            }
            Reason::Modifier(field) => self.modifier(field),
            Reason::Missing(Field::DppCtrl | Field::Dpp8) => {
                format!("{name} needs a lane pattern, such as `quad_perm:[0,1,2,3]` or `row_shr:1`")
            }
            Reason::Missing(Field::Dim) => {
                format!("{name} needs the image's shape on {gpu}, such as `dim:SQ_RSRC_IMG_2D`")
            }
            Reason::Missing(field) => {
                format!("{name} exists only with `{}`; add it", field.name())
            }
            Reason::Repeated(field) => format!("`{}` is given twice; keep one", modifier_name(field)),
            Reason::Exclusive(one, other) => {
                format!("`{}` and `{}` exclude each other; keep one", one.name(), other.name())
            }
            Reason::Range { field, most: 0, .. } => {
                format!("{name} has no `{}` on {gpu}; add it to the address", field.name())
            }
            Reason::Range { field, value, least, most } => {
                format!("`{}` of {name} holds {least} to {most} on {gpu}, and this is {value}", field.name())
            }
            Reason::LongList { field: Field::IndexKey, .. } => format!("`index_key` of {name} is 0 or 1"),
            Reason::LongList { field, items } => {
                format!("`{}` of {name} has {}, and a later one is set", field.name(), counted(items, "item"))
            }
            Reason::UnusedItem { field, item } => {
                format!("item {} of `{}` must be 0 for {name}", item + 1, field.name())
            }
            Reason::SourceModifier(field) => {
                format!("this operand of {name} takes no `{}` modifier; remove it", field.name())
            }
            Reason::Class(slot) => {
                format!("{} of {name} must be {} on {gpu}, not {this}", slot.field.name(), self.classes(slot))
            }
            Reason::Size { slot, expected } => self.size(slot, expected),
            Reason::NoSuchRegister => self.no_such_register(),
            Reason::ScalarAlignment(step) => {
                format!("{this} must start at a multiple of {step}, like every scalar tuple of its size")
            }
            Reason::VectorAlignment => {
                format!("{this} starts at an odd register, and {gpu} needs it to start at an even one")
            }
            Reason::MixedBanks => format!(
                "the data and the result of {name} must be all VGPRs or all AGPRs, and {this} differs"
            ),
            Reason::NoHalves if self.target.takes_halves() => {
                format!("{this} is 16 bits wide, and this operand is not; drop the half")
            }
            Reason::NoHalves if self.target.has(Feature::OptionalTrue16) => {
                format!(
                    "halves such as {this} are turned off; remove `true16 = false` or `-mattr=-real-true16`"
                )
            }
            Reason::NoHalves => {
                format!("{gpu} does not name halves such as {this}; write the whole register")
            }
            Reason::MixedHalves => {
                format!("either every 16-bit VGPR operand has `.l` or `.h`, or none has, and {this} differs")
            }
            Reason::HalfRange => {
                format!("16-bit operands of {name} must be below v128, not {this}; use the `_e64` encoding")
            }
            Reason::WholeWithOpSel => {
                format!("{name} takes `op_sel` only with halves; add `.l` or `.h` to {this}")
            }
            Reason::HalfConflict => format!("`op_sel` selects the other half than {this}; remove `op_sel`"),
            Reason::Unrepresentable(kind) => self.unrepresentable(kind),
            Reason::SignedHalfDouble => {
                format!("an integer is only the high half of a double, so {this} is ambiguous; write a float")
            }
            Reason::ForcedDouble => format!(
                "LLVM 22 makes another number of {this} on {gpu}; leave `lit` out, or give `lit64` the whole double"
            ),
            Reason::NoLiteral => format!(
                "{this} is no inline constant, and this operand of {name} takes no literal on {gpu}; \
                 put the value in a register"
            ),
            Reason::SecondLiteral => format!(
                "an instruction holds one literal, and {this} is a second; put one of them in a register"
            ),
            Reason::ConstantBus(values) => self.constant_bus(values),
            Reason::ReversedDirect => {
                format!("{name} swaps its sources, so it cannot read {this}; use the form without `rev`")
            }
            Reason::ScalarUnderDpp => {
                format!("the second source of a DPP instruction must be a VGPR on {gpu}, not {this}")
            }
            Reason::WideDpp if self.target.has(Feature::Gfx90a) => {
                "64-bit operands allow only `row_newbcast` as the lane pattern".into()
            }
            Reason::WideDpp if self.target.has(Feature::Gfx1251) => {
                format!(
                    "{name} runs on the double-precision ALU, which allows only `row_share` as the lane pattern"
                )
            }
            Reason::PackedScalar => format!(
                "{name} reads only the first register of {this} on {gpu}; make its items of `op_sel` and \
                 `op_sel_hi` 0, or put the pair in VGPRs"
            ),
            Reason::NothingToScale => format!(
                "`scale_offset` multiplies an offset from a pointer in SGPRs or into scratch memory, \
                 and this {name} has none; remove it"
            ),
            Reason::WideDpp => {
                format!("DPP moves only 32-bit sources on {gpu}; move each half with `v_mov_b32_dpp`")
            }
            Reason::PartialAccumulator => {
                format!("{name} accumulates into a whole register, so `dst_sel` must be DWORD")
            }
            Reason::Overlap(dst) => {
                format!("{this} overlaps the result {dst} in part; make them the same or keep them apart")
            }
            Reason::SecondOffset if self.target.family() < Family::Gfx9 => {
                format!("{gpu} takes one scalar offset, a number or a register; remove `offset:`")
            }
            Reason::SecondOffset => {
                format!("`offset:` adds to a register, and {this} is a number; write their sum instead")
            }
            Reason::TemporalHint => format!(
                "this `th` does not suit {name}: its kind must be the access's, \
                 and BYPASS goes with `scope:SCOPE_SYS`, which LU and WB do not"
            ),
            Reason::ImageAddress { slot, words } => self.image_address(slot, &words),
            Reason::Dmask(masks) => format!(
                "`dmask` of {name} must be {}",
                join(masks.iter().map(|mask| format!("{mask:#x}")), "or")
            ),
            Reason::NotMultisampled => {
                format!("{name} needs `dim:SQ_RSRC_IMG_2D_MSAA` or `dim:SQ_RSRC_IMG_2D_MSAA_ARRAY`")
            }
            Reason::Compressed => {
                "`compr` sends two registers; name each twice, as in `v0, v0, v1, v1`".into()
            }
            Reason::Unpaired => {
                format!("{name} is half of a pair; add `::` and a second `v_dual_` instruction")
            }
            Reason::OnlySecond => format!("`{}` can only be the second of a pair; swap the two", form.name()),
            Reason::NotDual(mnemonic) => format!(
                "`{mnemonic}` cannot be the second of a pair on {gpu}; only `v_dual_` instructions can"
            ),
            Reason::NotSecond(mnemonic) => format!(
                "`{mnemonic}` cannot be the second of this pair: a 64-bit instruction comes first, \
                 and a pair with a literal has no third source, no `neg` and no integer instruction first"
            ),
            Reason::SameResult(first) => {
                format!("both halves of the pair write {first}; give each its own result")
            }
            Reason::Banks { one, other, banks: 2 } => {
                format!("in a VOPD pair, one of {one} and {other} must be even and the other odd")
            }
            Reason::Banks { one, other, .. } => {
                format!(
                    "{one} and {other} are in the same bank; in a VOPD pair their numbers must differ modulo 4"
                )
            }
        }
    }

    fn count(&self, expected: u8, given: u8) -> String {
        let name = self.instruction();
        let slots = &self.form.signature().slots;
        let has = |attribute| slots.iter().any(|slot| slot.is(attribute));
        let returns = if self.form.layout().fields.has(Field::Th) {
            "th:TH_ATOMIC_RETURN"
        } else if self.target.has(Feature::Gfx940) {
            "sc0"
        } else {
            "glc"
        };
        let differs_by_one = given.abs_diff(expected) == 1 && usize::from(given.max(expected)) == slots.len();
        match (differs_by_one, given > expected) {
            (true, true) if has(Attributes::RETURNED) => {
                format!("{name} has a destination only with `{returns}`; add that, or drop the first operand")
            }
            (true, false) if has(Attributes::RETURNED) => format!(
                "with `{returns}`, {name} returns the old value; add a destination, or drop `{returns}`"
            ),
            _ if expected == 0 => format!("{name} takes no operands"),
            _ => {
                let fields = join(
                    slots[slots.len() - usize::from(expected)..].iter().map(|slot| slot.field.name()),
                    "and",
                );
                format!("{name} takes {} ({fields}), and this has {given}", counted(expected, "operand"))
            }
        }
    }

    fn modifier(&self, field: Field) -> String {
        let name = self.instruction();
        let gpu = self.target.processor;
        let usable =
            |other: &Field| *other != field && (*other != Field::Gds || self.target.has(Feature::Gds));
        let others = self.form.signature().modifiers(self.form.layout()).filter(usable);
        match join(others.map(modifier_name), "and") {
            others if others.is_empty() => {
                format!("{name} takes no `{}` on {gpu}; remove it", modifier_name(field))
            }
            others => format!(
                "{name} takes no `{}` on {gpu}; in this encoding it takes {others}",
                modifier_name(field)
            ),
        }
    }

    fn classes(&self, slot: &Slot) -> String {
        let placement = self.form.layout().placement(slot.field);
        let takes = slot.takes(placement);
        if placement.takes.contains(Takes::VCC) {
            return format!("`{}`", self.target.lane_mask(Register::VCC_LO));
        } else if slot.kind.is_immediate() {
            return if slot.kind == Type::Branch {
                "a label or a number"
            } else {
                "an integer that is known here"
            }
            .into();
        }
        let specials = [(Takes::M0, "m0"), (Takes::EXEC, "exec"), (Takes::NULL, "null")];
        let named = |wanted| {
            specials.iter().filter(move |(class, _)| takes.contains(*class) == wanted).map(|(_, name)| *name)
        };
        let scalar = match join(named(false), "and") {
            _ if !takes.contains(Takes::SGPR) => join(named(true), "or"),
            excluded if excluded.is_empty() => "a scalar register".into(),
            excluded => format!("a scalar register other than {excluded}"),
        };
        let classes = [
            (takes.contains(Takes::VGPR), "a VGPR"),
            (takes.contains(Takes::AGPR), "an AGPR"),
            (!scalar.is_empty(), &scalar),
            (takes.contains(Takes::LITERAL), "a constant"),
            (takes & (Takes::INLINE | Takes::LITERAL) == Takes::INLINE, "an inline constant"),
            (slot.kind == Type::ScalarOffset, "an integer that is known here"),
            (takes.contains(Takes::OFF), "`off`"),
        ];
        join(classes.iter().filter(|(holds, _)| *holds).map(|(_, text)| text), "or")
    }

    fn size(&self, slot: &Slot, expected: u8) -> String {
        let because = match slot.kind {
            Type::Mask => format!(" at wave size {}", self.target.wave.lanes()),
            Type::Matrix if !self.target.has(Feature::Mfma) => {
                " with this `matrix_a_fmt` and `matrix_b_fmt`".into()
            }
            Type::Matrix => " with this `cbsz` and `blgp`".into(),
            Type::BufferAddress => " (`offen` and `idxen` take one each)".into(),
            Type::GlobalAddress | Type::ScratchAddress => " with this scalar base".into(),
            Type::Texel | Type::TexelAtomic | Type::TexelPair | Type::Gather => {
                " with this `dmask`, `d16` and `tfe`".into()
            }
            _ => String::new(),
        };
        let wanted = if expected == 0 { "`off`".into() } else { counted(expected, "register") };
        let found = match self.value {
            Some(Value::Registers(registers)) => format!("{} is {}", self.this, registers.count),
            _ => format!("this is {}", self.this),
        };
        let way_out = match self.value {
            Some(Value::Registers(registers))
                if slot.kind == Type::Mask && registers.first.index() % 2 == 0 =>
            {
                format!("; write `{}`, or set the other wave size", self.target.lane_mask(registers.first))
            }
            _ => String::new(),
        };
        let way_out = if [Wave::W32, Wave::W64].iter().all(|&wave| self.target.processor.supports(wave)) {
            &way_out
        } else {
            ""
        };
        format!(
            "{} of {} must be {wanted}{because}, and {found}{way_out}",
            slot.field.name(),
            self.instruction()
        )
    }

    fn no_such_register(&self) -> String {
        let this = &self.this;
        let gpu = self.target.processor;
        match self.value {
            Some(Value::Registers(Registers { first, .. })) if first.is_vector() => {
                let last = gpu.register_count(first.bank()) - 1;
                format!("{this} runs past {}{last}, the last of its bank", first.bank().prefix())
            }
            Some(Value::Registers(Registers { first, .. })) if first.bank() == crate::Bank::Sgpr => {
                format!("{gpu} has no {this}; its SGPRs end at s{}", gpu.addressable_sgprs() - 1)
            }
            _ => format!("{gpu} has no register {this}"),
        }
    }

    fn unrepresentable(&self, kind: Type) -> String {
        let this = &self.this;
        let width = Constant::width(kind);
        match (self.value, kind) {
            (Some(Value::Float(_)), Type::B64) => {
                format!("a 64-bit integer operand takes only the inline floats, not {this}")
            }
            (Some(Value::Float(_)), _) => {
                format!("{this} is too large or too small for this operand's float format")
            }
            (_, Type::B64 | Type::F64) if self.target.processor.literal_bits() > width => format!(
                "{this} needs a 64-bit literal, which fits only an encoding of one word, and only without `lit`; \
                 put the value in a register pair"
            ),
            (_, Type::B64 | Type::F64) => {
                format!(
                    "a literal holds {width} bits, and {this} needs more; put the value in a register pair"
                )
            }
            _ => format!("{this} does not fit this operand's {width} bits"),
        }
    }

    fn constant_bus(&self, values: [Option<(Option<Register>, u8)>; 3]) -> String {
        let name = |&(register, count): &(Option<Register>, u8)| {
            register.map_or("a literal".into(), |first| first.tuple(count).to_string())
        };
        let names: Vec<_> = values.iter().flatten().map(name).collect();
        format!(
            "{} can read {} over the constant bus on {}, and this reads {}; move one to a VGPR",
            self.instruction(),
            counted(names.len() as u8 - 1, "scalar value"),
            self.target.processor,
            join(&names, "and"),
        )
    }

    fn image_address(&self, slot: &Slot, words: &[u32]) -> String {
        let name = self.instruction();
        let layout = self.form.layout();
        if self.target.family() < Family::Gfx10 {
            let (least, most) = image::size_range(slot, self.form.signature().slot(Field::Sampler).is_some());
            return format!("the address of {name} must be one tuple of {least} to {most} VGPRs");
        }
        let parts = image::address_parts(slot, layout, words);
        let list = format!("a list of tuples of the sizes {parts:?}");
        let wanted = match parts.iter().sum() {
            1 => "one VGPR".into(),
            size if layout.fields.has(Field::Nsa) => format!("{size} consecutive VGPRs, or {list}"),
            _ => list,
        };
        format!("with this `dim` and `a16`, the address of {name} must be {wanted}")
    }
}

fn modifier_name(field: Field) -> &'static str {
    match field {
        Field::Omod => "mul/div",
        Field::DppCtrl => "lane pattern",
        _ => field.name(),
    }
}
