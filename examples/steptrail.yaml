commands: { allow: [node] }
