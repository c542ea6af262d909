// An amqplib client with a fixed login, which expects the shop's topology. Its argument is the port.
const amqp = require("amqplib");

async function main(port) {
  const connection = await amqp.connect(`amqp://shop-app:secret-password@localhost:${port}/shop`);
  const channel = await connection.createConfirmChannel();
  await channel.checkExchange("orders");
  await channel.checkQueue("billing");
  await channel.assertQueue("mailer", { durable: true, messageTtl: 5000 });
  await channel.bindQueue("mailer", "orders", "order.*.shipped");
  await channel.consume("mailer", () => {});
  const options = { userId: "shop-app", headers: { region: "eu", token: "secret-token" } };
  channel.publish("orders", "order.eu.created", Buffer.from("secret body"), options);
  channel.publish("orders", "order.7.archived", Buffer.from(""));
  channel.publish("by-region", "", Buffer.from(""), options);
  await channel.waitForConfirms();
  await connection.close();
}

main(process.argv[2]);
