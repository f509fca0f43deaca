/** `npm run lint` refuses import cycles in the source. An import of types counts too, since a reader has to follow it. */
export default {
  forbidden: [{ name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } }],
  options: {
    tsPreCompilationDeps: true,
    exclude: '^(\\.|(bench|dist|examples|node_modules|starter|test|test-output)/)',
  },
};
