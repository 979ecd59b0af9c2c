//! What right sources build to.

use gcnls_hsail::*;

use crate::{EXAMPLE, HEADER, TOUR, build};

#[test]
fn the_table_has_each_opcode_under_its_number() {
    let mut codes: Vec<_> = Opcode::all().map(Opcode::code).collect();
    codes.sort();
    assert!(codes.into_iter().eq((0..137).chain(0x8000..0x8024)));
    assert!(Opcode::all().all(|opcode| Opcode::named(opcode.name()) == Some(opcode)));
    let synopsis = Opcode::named("ld").unwrap().synopsis();
    assert_eq!(synopsis, "ld[_vector][_segment][_align(n)][_const][_equiv(n)][_width(n)]_type");
}

#[test]
fn a_disassembly_builds_the_same_bytes() {
    for text in [TOUR, EXAMPLE] {
        assert_eq!(Source::new(text).diagnostics, []);
        let brig = build(text);
        let disassembly = disassemble(&brig).unwrap();
        assert_eq!(build(&disassembly.text), brig);
        assert_eq!(disassembly.differences, [""; 0]);
    }
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let clean = build(EXAMPLE);
    for variant in [EXAMPLE.replace('\n', "\r\n"), EXAMPLE.replace('\n', "\r"), EXAMPLE.replace("    ", "\t")]
    {
        assert_eq!(build(variant.trim_end()), clean);
    }
    assert_eq!(build(&format!("\u{feff}{EXAMPLE}")), clean);
    assert_eq!(build(&TOUR.replace('\n', "\r\n")), build(TOUR));
}

#[test]
fn a_comment_inside_a_statement_is_left_out() {
    let with = |comment| {
        build(&format!("{HEADER}kernel &k(kernarg_u64 %a, {comment}\n kernarg_u64 %b) {{ ret; }};"))
    };
    assert_eq!(with("// the input"), with(""));
}

#[test]
fn equal_strings_are_stored_once() {
    let brig = build(&format!("{HEADER}pragma \"twice\";\npragma \"twice\";"));
    assert_eq!(brig.windows(5).filter(|bytes| bytes == b"twice").count(), 1);
}

/// The bytes are HSAILasm's.
#[test]
fn constants_have_these_bits() {
    for (constant, printed) in [
        ("f16 &x = 0.1h", "0H2e66"),
        ("f16 &x = 2049.0h", "0H6801"),
        ("f16 &x = 1e-7h", "0H0002"),
        ("f16 &x = -70000.0h", "0Hfc00"),
        ("f32 &x = 0x1.fffffffp0f", "1.9999999f"),
        ("f32 &x = 0x1p200f", "0F7f800000"),
        ("f64 &x = .5e1d", "5.0"),
        ("s8 &x = 0377", "-1"),
        ("b32 &x = u8x4(1, 2, 3, 4)", "0x1020304"),
    ] {
        let text = disassemble(&build(&format!("{HEADER}global_{constant};"))).unwrap().text;
        assert!(text.ends_with(&format!(" = {printed};\n")), "{constant} gave {text}");
    }
}

#[test]
fn an_object_file_holds_the_module() {
    for (model, class) in [("$large", 2), ("$small", 1)] {
        let source = Source::new(&HEADER.replace("$large", model));
        let file = source.build(Container::Elf).unwrap();
        assert_eq!(file[..5], [0x7f, b'E', b'L', b'F', class]);
        assert_eq!(find_module(&file), source.build(Container::Brig).as_deref());
    }
}

#[test]
fn a_module_made_without_text_has_the_same_bytes_and_the_same_checks() {
    let op = |name| Instruction::new(Opcode::named(name).unwrap());
    let value = Register::holding(Type::F32, 1);
    let mut callee = Executable::new(ExecutableKind::Function, "&f");
    callee.output(Variable::new("%r", Segment::Arg, Type::F32));
    callee.push(op("add").with(Type::F32).with(Modifier::FTZ).operand(value).operand(value).operand(0.5f32));
    let store = op("st").with(Segment::Arg).with(Modifier::align(4).unwrap()).with(Type::F32);
    callee.push(store.operand(value).operand(Address::of("%r")));
    let call = op("call").operand("&f").operand(Value::names(["%x"])).operand(Value::names([]));
    let block = [Statement::from(Variable::new("%x", Segment::Arg, Type::F32)), call.into()];
    let mut kernel = Executable::new(ExecutableKind::Kernel, "&k");
    kernel.push(Statement::ArgBlock(block.map(Into::into).into()));
    let mut module = Module::new("&m", Profile::Full, MachineModel::Large);
    module.push(callee).push(kernel);
    let text = "function &f(arg_f32 %r)() { add_ftz_f32 $s1, $s1, 0.5f; st_arg_align(4)_f32 $s1, [%r]; };
                kernel &k() { { arg_f32 %x; call &f (%x) (); } };";
    assert_eq!(module.build(Container::Brig).unwrap(), build(&format!("{HEADER}{text}")));

    module.push(Variable::new("&a b", Segment::Global, Type::U8));
    assert!(module.build(Container::Brig).unwrap_err()[0].message.contains("is no name"));
}

#[test]
fn an_entry_is_shown_with_the_bytes_that_are_written() {
    let (source, brig) = (Source::new(TOUR), build(TOUR));
    let at = |word| source.entry_at(TOUR.find(word).unwrap() as u32).unwrap();
    let load = at("ld_v2_global");
    let meanings: Vec<_> = load.fields.iter().map(|field| &*field.meaning).collect();
    assert_eq!((load.name, meanings[2], meanings[3]), ("BrigInstMem", "ld", "u32"));
    assert_eq!(meanings[5..10], ["global", "align(8)", "equiv(200)", "width(1)", "const"]);
    let code = brig.windows(8).position(|bytes| bytes == b"hsa_code").unwrap() - 16;
    let bytes: Vec<_> = load.fields.iter().flat_map(|field| field.bytes.clone()).collect();
    assert!(brig[code + load.offset as usize..].starts_with(&bytes));
    assert_eq!([at("$q1").name, at("[$d0 - 8]").name], ["BrigOperandRegister", "BrigOperandAddress"]);
}

#[test]
fn a_name_leads_to_its_definition() {
    let source = Source::new(TOUR);
    for (used, defined) in [("&later]", "&later = -2"), ("%scratch];", "%scratch;"), ("@last, %", "@last:")] {
        let reference = source.reference_at(TOUR.find(used).unwrap() as u32).unwrap();
        assert_eq!(Some(reference.definition.start as usize), TOUR.find(defined), "{used}");
    }
}
