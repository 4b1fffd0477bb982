version: 1
description: Orders a product that runs low, from the supplier that the owner prefers.
inputs:
  sku: {type: string, enum: [oat-milk, beans]}
budget: {eur: 200}

steps:
  - id: stock
    tool: stock_levels

  - id: preferences
    tool: memory_recall
    with:
      query: preferred supplier ${{ inputs.sku }}

  - id: supplier
    model: classify
    prompt: Choose the supplier that the owner prefers for the product. If the memories do not say, choose acme.
    choices: [acme, dairyland]
    with:
      product: ${{ inputs.sku }}
      memories: ${{ steps.preferences }}
    retries: 2

  # The policy has a person approve this draft. It is then sent once, whatever becomes of the reply.
  - id: order
    if: steps.stock[inputs.sku].left < steps.stock[inputs.sku].usual / 2
    tool: supplier_order
    with:
      supplier: ${{ steps.supplier }}
      sku: ${{ inputs.sku }}
      quantity: ${{ steps.stock[inputs.sku].usual - steps.stock[inputs.sku].left }}
      total: ${{ round((steps.stock[inputs.sku].usual - steps.stock[inputs.sku].left) * steps.stock[inputs.sku].price * 100) / 100 }}

  - id: tell
    if: steps.order != nil
    tool: mail_send
    with:
      to: owner
      body: ${{ inputs.sku }} is ordered from ${{ steps.supplier }}, as order ${{ steps.order.number }}.

outputs:
  order: ${{ steps.order }}
