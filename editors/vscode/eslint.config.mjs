import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

export default defineConfig({
  files: ['**/*.ts'],
  extends: [typescript.configs.strictTypeChecked, typescript.configs.stylisticTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: { '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }] },
});
