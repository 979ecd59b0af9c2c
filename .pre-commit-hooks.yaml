# The hooks take the whole repository, as a change to an include or to gcnls.toml bears on sources that have not changed.
- id: gcnls-check
  name: gcnls check
  description: Check AMD GPU assembly for errors, missing waits and hazards.
  entry: gcnls check .
  args: [--deny-warnings]
  language: python
  files: (?i)(\.(s|sx|asm|inc|mac|isa|amdgcn|gcn|clrx|dis|objdump|hsail|co|hsaco)|(^|/)gcnls\.toml)$
  pass_filenames: false

- id: gcnls-fmt
  name: gcnls fmt
  description: Format AMD GPU assembly.
  entry: gcnls fmt .
  language: python
  files: (?i)\.(s|sx|asm|inc|mac|isa|amdgcn|gcn|clrx)$
  pass_filenames: false
