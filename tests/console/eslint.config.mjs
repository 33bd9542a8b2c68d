import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-alert": "error", // a dialog would put STOP out of reach
      // Or a variable that was never declared would pass as one of the window's.
      "no-restricted-globals": ["error", "close", "event", "length", "name", "open", "status", "stop", "top"],
      "no-unused-vars": ["error", { ignoreRestSiblings: true }],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
];
