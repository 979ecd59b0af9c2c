//! The directives that only `.amd` has, and the register counts of its kernels.

use super::opencl::{image_access, pointer_details, typed_argument};
use super::ownership::Usage;
use crate::clrx::Container::Amd;
use crate::clrx::Setting::*;
use crate::clrx::data::has_next_value;
use crate::clrx::keywords::{choice_of, keyword, unsigned, word};
use crate::clrx::{
    Access, Binary, CalNote, ClArgument, ClType, Clrx, ClrxKernel, DATA_CLASSES, NoteForm, Owner, Part,
    Scope, Space, UserData,
};
use crate::directives::lists;
use crate::parts::*;

impl Clrx {
    /// `.userdata class, slot, first SGPR, count`.
    pub fn user_data(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        self.configured(parser, Scope::Catalyst)?;
        let find = |text: &str| DATA_CLASSES.iter().position(|class| class.eq_ignore_ascii_case(text));
        let class = keyword(parser, "a class of user data", find, || DATA_CLASSES)? as u32;
        let slot = eval.next_argument(parser, 0..=u32::MAX.into(), "the slot")? as u32;
        let first = eval.next_argument(parser, 0..=15, "the first SGPR")?;
        let count = eval.next_argument(parser, 0..=16 - first, "the number of SGPRs")? as u32;
        let list = &mut self.configured(parser, Scope::Catalyst)?.catalyst.user_data;
        if list.len() == UserData::MOST {
            let complaint = format!("can come at most {} times in a kernel", UserData::MOST);
            return Err(parser.refuse_directive(Code::Descriptor, &complaint));
        }
        list.push(UserData { class, slot, first: first as u32, count });
        Ok(())
    }

    /// `name[, "type name"], type`, then what the type takes, then maybe `unused`.
    pub fn catalyst_argument(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        self.configured(parser, Scope::Catalyst)?;
        let (mut argument, is_pointer) = typed_argument(parser, eval)?;
        if matches!(argument.kind, ClType::Pipe | ClType::Queue | ClType::Event) {
            let message = "pipes, queues and events are of OpenCL 2.0, and need `.amdcl2`";
            return Err(parser.fail(Code::Descriptor, argument.span, message));
        }
        if is_pointer {
            pointer_details(parser, &mut argument)?;
        } else if argument.kind == ClType::Image {
            argument.access = image_access(parser, false)?;
        }
        if argument.space == Some(Space::Constant) && has_next_value(parser) {
            argument.buffer_size = unsigned(parser, eval)?;
        }
        if let Some(last) = last_resource(&argument)
            && has_next_value(parser)
        {
            argument.resource = Some(eval.absolute_in(parser, 0..=last, "the resource's number")? as u32);
        }
        if parser.eat(Kind::Comma) {
            argument.usage = choice_of(parser, "a use of an argument", &[("unused", Access::None)])?;
        }
        self.configured(parser, Scope::Catalyst).map(|kernel| kernel.cl_arguments.push(argument))
    }

    /// In a configuration, the values of the kernel's constant samplers; else an entry of a note.
    pub fn catalyst_samplers(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
    ) -> Parsed<()> {
        if !self.is_in_config(parser) {
            return self.note_entry(parser, eval, out);
        }
        parser.list(|parser| {
            let sampler = parser.spanned(|parser| unsigned(parser, eval))?;
            self.configured(parser, Scope::Catalyst).map(|kernel| kernel.samplers.push(sampler))
        })
    }

    /// Opens a part that a kernel has only if it has no configuration.
    pub fn open_spelt_part(&mut self, parser: &mut Parser, out: &mut Emitter, part: Part) -> Parsed<()> {
        self.only_in(parser, &[Amd])?;
        let kernel = self.current_kernel(parser)?;
        // The part is opened all the same, so that its contents are no further mistakes.
        self.open_own(parser, out, part, &[Amd])?;
        match self.binary.kernels[kernel].has_config {
            true => {
                Err(parser.refuse_directive(Code::Descriptor, "cannot be in a kernel that has a `.config`"))
            }
            false => Ok(()),
        }
    }

    /// The directive of one type of note. In a configuration, two of them are settings.
    pub fn named_note(&mut self, parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
        let is_named = |note: &CalNote| note.directive().eq_ignore_ascii_case(parser.head_text());
        let note = CalNote::all().find(is_named).expect("the table led here");
        if matches!(note, CalNote::CondOut | CalNote::EarlyExit) && self.is_in_config(parser) {
            return self.setting(parser, eval);
        }
        self.open_note(parser, eval, out, note as u32)
    }

    /// Every use starts another note.
    pub fn open_note(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
        note_type: u32,
    ) -> Parsed<()> {
        self.only_in(parser, &[Amd])?;
        let kernel = self.current_kernel(parser)?;
        let part = Part::Note(self.binary.kernels[kernel].catalyst.notes.len());
        let opened = self.open_spelt_part(parser, out, part);
        self.binary.kernels[kernel].catalyst.notes.push((note_type, parser.location.section));
        opened?;
        if CalNote::of_type(note_type).is_some_and(|note| note.form() == NoteForm::Word) && !parser.at_end() {
            let value = word(parser, eval)?;
            out.emit(parser, &value.to_le_bytes())?;
        }
        Ok(())
    }

    /// `.entry`, `.segment` and their like, each of which belongs in certain notes.
    pub fn note_entry(&mut self, parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
        self.only_in(parser, &[Amd])?;
        let directive = parser.head_text().to_ascii_lowercase();
        let width = |note: CalNote| match note.form() {
            NoteForm::Entries(directives, width) if lists(directives, &directive) => Some(width),
            _ => None,
        };
        let Some(width) = self.current_note(parser).and_then(width) else {
            let notes: Vec<_> = CalNote::all()
                .filter(|&note| width(note).is_some())
                .map(|note| format!("`{}`", note.directive()))
                .collect();
            return Err(
                parser.refuse_directive(Code::Section, &format!("belongs after {}", notes.join(" or ")))
            );
        };
        let mut entry = word(parser, eval)?.to_le_bytes().to_vec();
        for _ in 1..width {
            parser.comma()?;
            entry.extend(word(parser, eval)?.to_le_bytes());
        }
        out.emit(parser, &entry)
    }

    fn current_note(&self, session: &Session) -> Option<CalNote> {
        let Owner::Kernel(kernel) = self.sections.owner else { return None };
        let &(note_type, section) = self.binary.kernels[kernel].catalyst.notes.last()?;
        CalNote::of_type(note_type).filter(|_| section == session.location.section)
    }
}

/// The highest number that an argument may state for its resource; `None` if it has none.
fn last_resource(argument: &ClArgument) -> Option<i64> {
    match (argument.space, argument.kind) {
        (Some(Space::Global), _) => Some(1023),
        (Some(Space::Constant), _) => Some(159),
        (None, ClType::Image) if argument.access == Access::Read => Some(127),
        (None, ClType::Image | ClType::Counter) => Some(7),
        _ => None,
    }
}

impl ClrxKernel {
    pub(super) fn settle_catalyst(&mut self, binary: &Binary, usage: Usage) -> Result<(), String> {
        const VCC: u64 = 2;
        self.lay_out_catalyst_arguments(binary);
        let ends = self.catalyst.user_data.iter().map(|data| u64::from(data.first + data.count));
        let user_sgprs = ends.max().unwrap_or(0);
        // The size of a local argument is not known, so such a kernel takes all the LDS that it can have.
        let lds = if self.has_dynamic_lds() { Binary::OLD_LDS_LIMIT } else { self.config[LocalSize] };
        let config = &mut self.config;
        let (sgprs, vgprs) = config.needed(usage, user_sgprs);
        let sgprs = config.numbered_sgprs(binary, sgprs, VCC)?;
        // clrxasm counts the work-item's ids only where `.dims` asks for them.
        config
            .default_to(&[(Vgprs, if config.get(GroupDimensions).is_some() { vgprs } else { usage.vgprs })]);
        config.set(Sgprs, sgprs);
        config.set(UserSgprs, if user_sgprs == 0 { 2 } else { user_sgprs });
        config.settle_resource_words(binary, sgprs + VCC, lds);
        Ok(())
    }
}
