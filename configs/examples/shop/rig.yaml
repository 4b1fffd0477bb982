# A shop's agent. docs/native.md walks through it.
entities:
  - name: shop
    runtime: native
    model: {url: "http://127.0.0.1:11434/v1", name: qwen3}   # Ollama, or "python3 model.py"
    instructions: You run the back office of a small coffee shop. Remember what the owner tells you. Be brief.
    grants: [default, improve]
    skills: [skills]
    workflows: [workflows]
    schedules:
      - {name: brief, cron: "0 7 * * *", body: Write the morning brief.}
      - {name: stock, webhook: {secret_file: stock.secret}, workflow: restock}
    tools:
      http:
        - name: stock_levels
          description: Lists each product with what is left, its usual level and its price.
          class: read
          command: [python3, tools.py]
        - name: supplier_order
          description: Places an order. total is the quantity times the price.
          command: [python3, tools.py]
          cost: {argument: total, unit: eur}
          schema:
            type: object
            required: [supplier, sku, quantity, total]
            properties:
              supplier: {enum: [acme, dairyland]}
              sku: {type: string}
              quantity: {type: integer, minimum: 1}
              total: {type: number}
    policy:
      rules:
        - {action: tool.supplier_order, decision: ask, up_to: 200, unit: eur}
        - {action: "*", decision: deny}
    budgets: [{unit: eur, limit: 1000, per: week}]
    reconcile: [python3, tools.py, find]   # asks the supplier about an order whose reply was lost

  # Stands in for the outside world. It takes every order, and never replies to one.
  - name: supplier
    command: [python3, supplier.py]
    grants: []
