cluster: shop
maxLength: 1000000
consumers:
  billing: order.*.created
  audit: "#"
